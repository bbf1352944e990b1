#pragma once

// A recorded program is a list of statements, which gpud.capnp explains.

#include <variant>
#include <vector>

#include "protocol/ops/attributes.hpp"
#include "protocol/ops/ops.hpp"
#include "protocol/ops/user_kernel.hpp"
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

/// One of a view's sizes, which an integer scalar gives.
struct OpenSize {
  uint32_t place;  // among the change's values
  StatementId scalar;
};

struct ViewStatement {
  StatementId source;
  ViewChange change;
  std::vector<OpenSize> open_sizes;
};

struct ApplyStatement {
  Op op;
  std::vector<StatementId> inputs;
  std::optional<StatementId> output;
  Attributes attributes;
};

struct RunKernelStatement {
  KernelSetup setup;
  std::vector<StatementId> inputs;
};

using Statement =
    std::variant<ArgumentStatement, TensorRef, ViewStatement, ApplyStatement, RunKernelStatement>;

/// Calls `visit` with each earlier statement's position that it holds.
template <class SomeStatement, class Visit>
void for_each_reference(SomeStatement& statement, const Visit& visit) {
  if (auto* view = std::get_if<ViewStatement>(&statement)) {
    visit(view->source);
    for (auto& size : view->open_sizes) visit(size.scalar);
  } else if (auto* apply = std::get_if<ApplyStatement>(&statement)) {
    for (auto& input : apply->inputs) visit(input);
    if (apply->output) visit(*apply->output);
  } else if (auto* run = std::get_if<RunKernelStatement>(&statement)) {
    for (auto& input : run->inputs) visit(input);
  }
}

/// Puts statements before a program's own. They refer only to each other.
inline void prepend(std::vector<Statement>& program, const std::vector<Statement>& first) {
  for (Statement& statement : program)
    for_each_reference(statement,
                       [&](StatementId& id) { id += static_cast<StatementId>(first.size()); });
  program.insert(program.begin(), first.begin(), first.end());
}

}  // namespace gpud::core
