#pragma once

#include "compare/comparison.hpp"

namespace gpuctl {

constexpr const char* plain_baseline =
    "plain f32 loops on one thread of this machine, which has no daemon installed";

/// By such loops. A long job is timed on its first rows. Unknown for most ops.
LocalTime time_plain_loops(const Job& job);

}  // namespace gpuctl
