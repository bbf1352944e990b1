#pragma once

#include "backends/interface/backend.hpp"
#include "backends/opencl/device.hpp"

namespace gpud::core::opencl {

/// What the driver reports of one device, and the part of it that gpud uses.
FoundDevice describe(const cl::Platform& platform, const cl::Device& device,
                     const TestSwitches& switches);

}  // namespace gpud::core::opencl
