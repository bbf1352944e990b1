#pragma once

#include <unordered_map>

#include "protocol/wire/messages.hpp"
#include "server/runtime/user_kernels.hpp"

namespace gpud::core::server {

struct Program {
  std::vector<Statement> statements;
  size_t argument_count = 0;

  /// Those that its fixed tensors lie in, and the position of each in that list.
  std::vector<BufferId> buffers;
  std::unordered_map<BufferId, uint32_t> buffer_numbers;

  bool is_incomplete = false;
};

/// A session's recorded programs.
class Programs {
 public:
  /// If it throws, the program is incomplete and its replays fail.
  void define(const Define& definition);
  void forget(ProgramId id);
  void clear() { *this = {}; }

  /// Throws unless it is a whole program that takes so many arguments.
  const Program& for_replay(const Replay& replay) const;

  /// What a replay would write of its arguments and fixed tensors, as far as that can be told when
  /// it does not suit them. The views need not be valid.
  std::vector<TensorRef> outputs_of(const Replay& replay, const UserKernels& kernels) const;

 private:
  const Program& find(ProgramId id) const;

  std::unordered_map<ProgramId, Program> programs_;
  size_t statement_count_ = 0;
};

}  // namespace gpud::core::server
