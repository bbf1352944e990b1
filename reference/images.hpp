#pragma once

// What the references of ops on images share.

#include "reference/table.hpp"

namespace gpud::reference {

/// One value stands for every spatial axis.
Shape per_side(const Shape& values, size_t sides);

/// The share of a pixel at that distance, when interpolating.
Real tent(Real distance, bool antialiases);
Real cubic(Real d, bool antialiases);

/// NaN, if there is one.
Estimate largest_of(const Line& line);

}  // namespace gpud::reference
