#pragma once

#include "backends/vulkan/physical_device.hpp"

namespace gpud::core::vulkan {

std::unique_ptr<Device> open_device(const PhysicalDevice& physical, KernelStore& store);

}  // namespace gpud::core::vulkan
