#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Values, and the positions along the last axis that they came from.
struct Ranked {
  Operand values, positions;
};

/// The first `k` of each row of x in a stable sort, with i64 positions. `k` is from 1 to the row's
/// length. The nodes are the same whichever of the two is used, so calls can share them.
Ranked first_in_order(Builder& builder, const Operand& x, int64_t k, Order order);

}  // namespace gpud::core::server
