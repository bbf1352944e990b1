#pragma once

#include <array>
#include <set>

#include "reference/call.hpp"
#include "reference/functions.hpp"

namespace gpud::reference {

/// One small call of each op that functions.hpp does not describe, on random values of `dtype`.
/// The first axis of the first input has `batch` elements.
std::vector<Call> sample_calls(std::mt19937& random, DType dtype, int64_t batch = 3);

/// Small calls of the ops that the library composes, element-wise or not.
std::vector<Call> composed_calls(std::mt19937& random, DType dtype);

/// The parts of a composed op are checked in every dtype. The whole takes the same steps for all
/// wide floats, all halves and all integers, and each further dtype would have to be compiled.
inline constexpr std::array usual_composed_dtypes{DType::f32, DType::f16, DType::i32};

Call elementwise_call(const Function& function, DType dtype, std::mt19937& random);

/// Those of the daemon's ops that have trial calls in that dtype.
std::set<std::string> tried_ops(DType dtype);

/// What a device must get right to be trusted with an op on inputs of `dtype`. The calls need not
/// be valid for it. Only those that are not `quick` are large enough for the tuned kernels.
std::vector<Call> trial_calls(const std::string& op, DType dtype, bool quick);

}  // namespace gpud::reference
