#pragma once

#include "backends/interface/device.hpp"

namespace gpud::test {

/// A device of $GPUD_TEST_BACKEND, opened in this process: a GPU if there is one.
core::Device& shared_device();

}  // namespace gpud::test
