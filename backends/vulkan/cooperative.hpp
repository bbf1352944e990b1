#pragma once

// Cooperative matrices, which are Vulkan's way to a GPU's matrix units. They need a newer glslang
// and newer headers than some distributions have, and no_cooperative.cpp stands in there.

#include <memory>
#include <string>

#include "backends/vulkan/api.hpp"
#include "kernels/assembly/variant.hpp"

namespace gpud::core::vulkan {

struct Cooperative {
  kernels::MatrixUnits units;
  std::string why_off;  // if the device has them, but this build cannot use them

  // What to open the device with. `features` heads a chain of structures, or is null.
  std::vector<const char*> extensions;
  std::shared_ptr<void> features;
};

/// For a device that has subgroups.
Cooperative find_cooperative_matrices(VkPhysicalDevice device);

}  // namespace gpud::core::vulkan
