#pragma once

#include <list>

#include "client/library/session/definition.hpp"
#include "client/library/session/view_sizes.hpp"

namespace gpud::core::client {

/// Lets recordings of the same structure share a program of the daemon, and so its plan. Captured
/// tensors and scalars that differ between them become that program's arguments. Any thread may
/// call any method.
class ProgramCache {
 public:
  explicit ProgramCache(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  const Session& session() const { return *session_; }

  /// From now on, so do the extents and bounds of views.
  void share_across_shapes() { shares_across_shapes_ = true; }

  /// Defines a program only if none that it has can serve the recording.
  Binding bind(const Recorded& recorded);

  /// Drops the programs that keep the buffer alive, or all of them if it is null.
  void forget(const std::shared_ptr<const Buffer>& buffer);

 private:
  /// What a definition takes as arguments, besides the recording's own.
  struct Openings {
    std::vector<bool> is_moved;  // by statement: a capture
    ViewSizes sizes;

    size_t count() const;
  };

  struct Entry {
    std::vector<Statement> statements;  // as recorded, with every capture
    Openings openings;
    std::shared_ptr<const Definition> definition;
  };

  const Entry& entry_for(const Recorded& recorded, const ViewSizes& sizes);
  const Entry& define(const Recorded& recorded, Openings openings);

  std::shared_ptr<Session> session_;
  std::atomic<bool> shares_across_shapes_{false};
  std::mutex mutex_;
  std::list<Entry> entries_;  // the last used first
};

}  // namespace gpud::core::client
