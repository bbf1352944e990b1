#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// A Pick's own operands, which have one shape, and how it takes them.
struct Indices {
  /// These are i32, count from 0, and in a gather are all in range.
  Indices(const Operand& indices) : operands{indices} {}  // NOLINT(google-explicit-constructor)
  Indices(Pick pick, std::vector<Operand> own) : kind(pick), operands(std::move(own)) {}

  size_t rank() const { return operands[0].rank(); }
  Indices broadcast(const Extents& shape) const;
  Indices with_new_last_axis(Term extent) const;

  Pick kind;
  std::vector<Operand> operands;
};

/// `choices` broadcasts to the output, apart from its last axis, which the indices choose along.
void gather(Builder& builder, const Operand& output, const Operand& choices,
            const Indices& indices);

/// The same for what is computed from several tensors' choices. It must fit one kernel.
void gather(Builder& builder, const Operand& output, const Expression& choices,
            const Operand& indices);

/// The same, as the op `take` has it.
void take_into(Builder& builder, const Operand& output, const Operand& x, size_t axis,
               const Indices& indices);

/// Writes each slice of `source` along `axis` to the output's slice that a vector of indices names,
/// if that is in range.
void scatter(Builder& builder, const Operand& output, size_t axis, const Operand& indices,
             const Operand& source, Pick kind = {});

}  // namespace gpud::core::server
