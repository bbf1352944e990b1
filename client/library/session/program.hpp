#pragma once

#include "client/library/session/program_cache.hpp"

namespace gpud::core::client {

/// A finished recording, which can be replayed.
class Program {
 public:
  /// Without a cache, it has a program of its own on the daemon.
  Program(std::shared_ptr<Session> session, Recorded recorded, ProgramCache* cache);

  const Session& session() const { return *session_; }
  bool writes(size_t argument) const;
  void replay(const std::vector<Tensor>& arguments) const;
  Ticket begin_reserve(const std::vector<Tensor>& arguments, bool runs) const;

  /// A hash of the daemon's program, and of the dtypes, shapes and strides that it would get.
  uint64_t reservation_key(const std::vector<Tensor>& arguments) const;

 private:
  /// Checks the arguments.
  Replay command_for(const std::vector<Tensor>& arguments) const;

  std::shared_ptr<Session> session_;
  std::vector<Recorded::Parameter> parameters_;
  std::optional<Assumptions> assumptions_;  // with no parameter, nothing can change
  BufferSet captured_;
  std::vector<std::shared_ptr<const Kernel>> kernels_;
  Binding binding_;
};

}  // namespace gpud::core::client
