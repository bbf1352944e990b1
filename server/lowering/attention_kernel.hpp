#pragma once

#include "server/lowering/planner.hpp"

namespace gpud::core::server {

/// Every operand has the axes [..., key heads, query heads for each, rows, columns].
struct Heads {
  Operand query, key, value, output;
  std::optional<Operand> mask;
  DType dtype;
  double scale;
  std::optional<int64_t> causal_offset;
};

/// Plans the attention as one task, if tuning found a kernel that takes it.
bool plan_attention_kernel(Planner& planner, const Heads& heads);

}  // namespace gpud::core::server
