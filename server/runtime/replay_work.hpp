#pragma once

#include "server/runtime/buffers.hpp"
#include "server/runtime/programs.hpp"
#include "server/runtime/work.hpp"

namespace gpud::core::server {

/// A program with one replay's arguments. All the numbers of those are left open.
class ReplayWork final : public Work {
 public:
  /// The program and the replay must outlive it. Throws if it names a buffer that has no memory.
  ReplayWork(const Program& program, const Replay& replay, uint64_t command,
             Buffers& session_buffers, const UserKernels& kernels = UserKernels::none());

  void add_calls(Graph& graph) const override;

 private:
  const Program& program_;
  const Replay& replay_;
  const UserKernels& kernels_;
  std::vector<uint32_t> argument_buffers_;  // positions in `buffers`
};

}  // namespace gpud::core::server
