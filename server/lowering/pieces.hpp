#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// A box within a shape.
struct Piece {
  Extents first, count;

  /// Narrows an operand whose first axes are those of the shape.
  Operand of(Operand operand) const {
    for (size_t axis = 0; axis < first.size(); ++axis)
      operand = operand.part(axis, first[axis], count[axis]);
    return operand;
  }
};

/// Covers a shape that is not empty with pieces, so that a lowering whose temporaries have `cost`
/// elements for each of the shape's has about `budget` of them at once. A very large op gets larger
/// pieces, so that they stay few enough to plan.
void in_pieces(Builder& builder, const Extents& shape, Term cost, int64_t budget,
               const std::function<void(const Piece&)>& lower_piece);

}  // namespace gpud::core::server
