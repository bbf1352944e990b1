// Through the backend's wrappers of a queue and a pipeline, since Vulkan takes pages to call.

#include "backends/vulkan/command_queue.hpp"
#include "backends/vulkan/compiler.hpp"
#include "direct.hpp"

namespace gpud::test {
namespace {

using namespace core::vulkan;

constexpr const char* add_one = R"(#version 450
layout(local_size_x = 16) in;
layout(binding = 1) buffer To { float to[]; };
layout(binding = 2) buffer From { float from[]; };
layout(binding = 3) buffer Ones { float ones[]; };
void main() {
  uint i = gl_LocalInvocationID.x;
  to[i] = from[i] + ones[i];
}
)";

PhysicalDevice device_named(const std::string& name) {
  const auto instance = std::make_shared<Instance>(false);
  for (VkPhysicalDevice handle :
       enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance->get())) {
    if (PhysicalDevice device(instance, handle, {}); device.info.name == name) return device;
  }
  throw std::runtime_error("the Vulkan loader lists no " + name);
}

class DirectVulkan final : public Direct {
 public:
  explicit DirectVulkan(const std::string& name)
      : device_(device_named(name)),
        queue_(device_),
        pipeline_(device_.get(), compile_glsl(add_one, false), ShaderInterface::for_operands(3),
                  ""),
        floats_(device_, 3 * core::binding_alignment, Buffer::Use::tensors),
        operands_{{{floats_.get(), core::binding_alignment, sizeof(Sixteen)},
                   {floats_.get(), 0, sizeof(Sixteen)},
                   {floats_.get(), 2 * core::binding_alignment, sizeof(Sixteen)}}} {
    queue_.upload({zeros_.data(), zeros_.size()}, floats_.get(), 0);
    const Sixteen ones = sixteen_ones();
    queue_.upload({reinterpret_cast<const std::byte*>(ones.data()), sizeof ones}, floats_.get(),
                  operands_[2].offset);
  }

  Sixteen add_and_read(int launches) override {
    for (int i = 0; i < launches; ++i) {
      queue_.dispatch(pipeline_, {}, operands_, {1, 1, 1});
      std::swap(operands_[0], operands_[1]);
    }
    Sixteen result{};
    queue_.download(floats_.get(), operands_[1].offset,
                    {reinterpret_cast<std::byte*>(result.data()), sizeof result});
    return result;
  }

 private:
  LogicalDevice device_;
  CommandQueue queue_;
  Pipeline pipeline_;
  Buffer floats_;
  std::array<VkDescriptorBufferInfo, 3> operands_;  // to, from and ones
  std::array<std::byte, sizeof(Sixteen)> zeros_{};
};

}  // namespace
}  // namespace gpud::test

gpud::test::Direct* gpud_open_direct(const char* name) {
  return new gpud::test::DirectVulkan(name);
}
