#pragma once

#include <list>

#include "client/library/session/definition.hpp"

namespace gpud::core::client {

/// Lets recordings of the same structure share a program of the daemon, and so its plan. Captured
/// tensors and scalars that differ between them become that program's arguments. Any thread may
/// call any method.
class ProgramCache {
 public:
  explicit ProgramCache(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  const Session& session() const { return *session_; }

  /// Defines a program only if none that it has can serve the recording.
  Binding bind(const Recorded& recorded);

  /// Drops the programs that keep the buffer alive, or all of them if it is null.
  void forget(const std::shared_ptr<const Buffer>& buffer);

 private:
  struct Entry {
    std::vector<Statement> statements;  // as recorded, with every capture
    std::vector<bool> is_moved;  // by statement: a capture that the definition takes as an argument
    std::shared_ptr<const Definition> definition;
  };

  const Entry& entry_for(const Recorded& recorded);
  const Entry& define(const Recorded& recorded, std::vector<bool> is_moved);

  std::shared_ptr<Session> session_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // the last used first
};

}  // namespace gpud::core::client
