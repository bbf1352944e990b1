#pragma once

#include "conformance/rig.hpp"

namespace gpud::test {

/// Those that a GPU computes in tiles.
void check_convolutions(Rig& rig, DType dtype);

}  // namespace gpud::test
