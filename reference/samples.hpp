#pragma once

#include "reference/call.hpp"

namespace gpud::reference {

/// One small call of each op that functions.hpp does not describe, on random values of `dtype`.
/// The first axis of the first input has `batch` elements.
std::vector<Call> sample_calls(std::mt19937& random, DType dtype, int64_t batch = 3);

/// What a device must get right to be trusted with an op on inputs of `dtype`. The calls need not
/// be valid for it. Only those that are not `quick` are large enough for the tuned kernels.
std::vector<Call> trial_calls(const std::string& op, DType dtype, bool quick);

}  // namespace gpud::reference
