#pragma once

#include "compare/bench.hpp"
#include "user_kernels/comparison.hpp"
#include "user_kernels/results.hpp"

namespace gpuctl::kernels {

/// Times the kernel in its usual group and, unless the options give one, in others until the
/// deadline. The best is the fastest whose results agree with the `usual` ones.
void sweep_groups(StagedKernel& staged, const Results& usual, const KernelOptions& options,
                  Deadline deadline, Entry& entry);

}  // namespace gpuctl::kernels
