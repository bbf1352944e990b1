#pragma once

// A recorded program is a list of statements, which gpud.capnp explains.

#include <variant>
#include <vector>

#include "protocol/ops/attributes.hpp"
#include "protocol/ops/ops.hpp"
#include "protocol/tensor/tensor_ref.hpp"
#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {

using ProgramId = uint64_t;
using StatementId = uint32_t;

constexpr size_t max_program_arguments = 256;
constexpr size_t max_statements_per_command = 256;

inline void require_room_for_statements(size_t count) {
  constexpr size_t limit = size_t{1} << 16;
  if (count > limit) {
    fail(ErrorKind::out_of_memory, "a session's programs hold at most ", limit,
         " ops, views and tensors");
  }
}

inline void require_argument_count(size_t wanted, size_t given) {
  if (given == wanted) return;
  fail(ErrorKind::invalid, "the program takes ", wanted, wanted == 1 ? " argument" : " arguments",
       ", not ", given);
}

struct ArgumentStatement {};

struct ViewStatement {
  StatementId source;
  ViewChange change;
};

struct ApplyStatement {
  Op op;
  std::vector<StatementId> inputs;
  std::optional<StatementId> output;
  Attributes attributes;
};

using Statement = std::variant<ArgumentStatement, TensorRef, ViewStatement, ApplyStatement>;

}  // namespace gpud::core
