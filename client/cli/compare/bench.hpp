#pragma once

#include "compare/comparison.hpp"

namespace gpuctl {

using Deadline = std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double>>;

/// Measures one device's peaks and link, then each job that there is time for. Without transfers,
/// the link is left out. A failure of the device is an outcome, and is not thrown.
Contender run_bench(const Target& target, const std::vector<Job>& jobs, Deadline deadline,
                    bool with_transfers);

}  // namespace gpuctl
