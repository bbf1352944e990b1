#pragma once

#include "server/lowering/planner.hpp"

namespace gpud::core::server {

/// A box within a shape.
struct Piece {
  Dims first, count;

  /// Narrows an operand whose first axes are those of the shape.
  Operand of(Operand operand) const {
    for (size_t axis = 0; axis < first.size(); ++axis)
      operand = operand.part(axis, first[axis], count[axis]);
    return operand;
  }
};

/// Covers a shape that is not empty with pieces, planned one after another, so that a lowering
/// whose temporaries have `cost` elements for each of the shape's needs little memory at once.
void in_pieces(Planner& planner, const Dims& shape, int64_t cost,
               std::function<void(const Piece&)> plan_piece);

}  // namespace gpud::core::server
