#pragma once

#include "backends/common/kernel_device.hpp"
#include "backends/vulkan/physical_device.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace gpud::core::vulkan {

/// A kernel, built.
class Shader final : public KernelDevice::Kernel {
 public:
  /// `cached` is as a Pipeline takes it.
  Shader(const LogicalDevice& device, std::vector<uint32_t> spirv, const kernels::Variant& variant,
         std::string_view cached);

  static std::unique_ptr<Shader> from_image(const LogicalDevice& device, const std::string& image,
                                            const kernels::Variant& variant);

  /// The length of the SPIR-V in words, the SPIR-V, and the driver's pipeline cache.
  std::string image() const override;

  const Pipeline& pipeline() const { return pipeline_; }

  /// Set once a launch has outgrown the grid that it was recorded with.
  bool needs_spare_groups = false;

 private:
  VkDevice device_;
  std::vector<uint32_t> code_;
  Pipeline pipeline_;
};

inline bool is_cooperative(const kernels::Variant& variant) {
  return variant.tile.engine != kernels::Engine::portable;
}

ShaderInterface own_interface(const kernels::Variant& variant);

inline ConstBytes parameters_of(const kernels::Launch& launch) {
  const auto bytes = std::as_bytes(std::span(launch.parameters));
  return {bytes.data(), bytes.size()};
}

}  // namespace gpud::core::vulkan
