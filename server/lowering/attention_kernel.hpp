#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Every operand has the axes [..., key heads, query heads for each, rows, columns].
struct Heads {
  Operand query, key, value, output;
  std::optional<Operand> mask;
  DType dtype;
  double scale;
  std::optional<int64_t> causal_offset;
};

/// Adds the attention as one node, if tuning found a kernel that takes it.
bool attend_in_one_kernel(Builder& builder, const Heads& heads);

}  // namespace gpud::core::server
