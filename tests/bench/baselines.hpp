#pragma once

// The vendor libraries, called directly.

#include <gpud/gpud.hpp>

#include <functional>

namespace gpud::bench {

/// Square operands, in `dtype`.
struct Problem {
  DType dtype;
  int side;
  std::vector<char> a, b;
};

/// Multiplies resident operands this many times, and waits.
using Multiply = std::function<void(int repeats)>;

Multiply openblas_baseline(const Problem& problem);

/// On the first CUDA device. Empty if there is none, or this was built without the toolkit.
Multiply cublas_baseline(const Problem& problem);

}  // namespace gpud::bench
