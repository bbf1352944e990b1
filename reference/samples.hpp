#pragma once

#include "reference/call.hpp"

namespace gpud::reference {

/// One small call of each op that functions.hpp does not describe, on random values of `dtype`.
/// The first axis of the first input has `batch` elements.
std::vector<Call> sample_calls(std::mt19937& random, DType dtype, int64_t batch = 3);

}  // namespace gpud::reference
