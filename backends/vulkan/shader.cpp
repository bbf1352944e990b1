#include "backends/vulkan/shader.hpp"

namespace gpud::core::vulkan {

Shader::Shader(const LogicalDevice& device, std::vector<uint32_t> spirv,
               const kernels::Variant& variant, std::string_view cached)
    : device_(device.get()),
      code_(std::move(spirv)),
      pipeline_(
          device_,
          variant.is_users() ? code_ : with_float_controls(code_, device.physical().float_controls),
          own_interface(variant), cached) {}

std::unique_ptr<Shader> Shader::from_image(const LogicalDevice& device, const std::string& image,
                                           const kernels::Variant& variant) {
  std::vector<uint32_t> code(load_unaligned<uint32_t>(image.data()));
  const size_t size = code.size() * sizeof(uint32_t);
  const std::string cached = image.substr(sizeof(uint32_t) + size);
  std::memcpy(code.data(), &image[sizeof(uint32_t)], size);
  return std::make_unique<Shader>(device, std::move(code), variant, cached);
}

std::string Shader::image() const {
  std::string bytes((1 + code_.size()) * sizeof(uint32_t), '\0');
  store_unaligned(bytes.data(), static_cast<uint32_t>(code_.size()));
  std::memcpy(&bytes[sizeof(uint32_t)], code_.data(), code_.size() * sizeof(uint32_t));
  return bytes + pipeline_.cached(device_);
}

ShaderInterface own_interface(const kernels::Variant& variant) {
  return ShaderInterface::for_operands(variant.binding_count(), variant.subgroup_size);
}

}  // namespace gpud::core::vulkan
