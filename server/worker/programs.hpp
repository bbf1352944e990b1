#pragma once

#include <unordered_map>

#include "server/worker/buffers.hpp"

namespace gpud::core::server {

/// A session's recorded programs.
class Programs {
 public:
  /// If it throws, the program is incomplete and its replays fail.
  void define(const Define& definition);
  void forget(ProgramId id);
  void clear() { *this = {}; }

  /// 0 for an unknown program.
  size_t size_of(ProgramId id) const;

  /// Throws for an unknown program.
  const std::vector<TensorRef>& fixed_tensors(ProgramId id) const { return find(id).fixed; }

  /// The commands that a replay stands for. They allocate intermediate results with reserved ids,
  /// and release them all. Throws if any op does not suit its inputs.
  std::vector<Command> expand(const Replay& replay, const Buffers& buffers,
                              const DeviceInfo& device) const;

  /// The arguments and fixed tensors that a replay writes to, in whole or in part.
  std::vector<TensorRef> outputs_of(const Replay& replay) const;

 private:
  struct Program {
    std::vector<Node> nodes;
    std::vector<TensorRef> fixed;
    bool is_incomplete = false;
  };

  const Program& find(ProgramId id) const;

  std::unordered_map<ProgramId, Program> programs_;
  size_t node_count_ = 0;
};

}  // namespace gpud::core::server
