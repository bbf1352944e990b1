#pragma once

#include "server/lowering/attention_kernel.hpp"

namespace gpud::core::server {

/// Which kernel computes an attention, and how its work is spread over the device.
struct Spread {
  KernelNumber kernel = 0;
  DType half{};  // what a tuned kernel multiplies
  int rows = 0;  // as in Attention
  Term stripes = 1;
};

/// A longer cache only changes the count of stripes, and so needs no new plan.
Spread spread_of(const Builder& builder, const Heads& heads);

}  // namespace gpud::core::server
