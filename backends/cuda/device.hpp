#pragma once

#include <cuda.h>

#include <memory>

#include "backends/interface/device.hpp"
#include "backends/interface/kernel_store.hpp"

namespace gpud::core::cuda {

constexpr bool has_tensor_cores(int architecture, DType dtype) {
  return architecture >= (dtype == DType::bf16 ? 80 : 70);
}

std::unique_ptr<Device> open_device(CUdevice device, KernelStore& store);

}  // namespace gpud::core::cuda
