#pragma once

#include <cuda.h>

#include <memory>

#include "backends/interface/device.hpp"

namespace gpud::core::cuda {

std::unique_ptr<Device> open_device(CUdevice device);

}  // namespace gpud::core::cuda
