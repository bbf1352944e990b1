#pragma once

#include "user_kernels/comparison.hpp"

namespace gpuctl::kernels {

/// Which is fastest, whether they agree, and what bounds it.
std::string answer_of(const KernelComparison& comparison);

/// What went wrong, and what was left out. Each may hold a compiler's lines.
std::vector<std::string> notes_of(const KernelComparison& comparison);

}  // namespace gpuctl::kernels
