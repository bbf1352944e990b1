#pragma once

#include "protocol/ops/families/reduction.hpp"

namespace gpud::core::families {

/// The mean of x, or its variance over the count less `correction`. The axes are a reduction's.
struct Moment : Reduction {};

}  // namespace gpud::core::families
