#include "backends/vulkan/device.hpp"

#include "backends/common/kernel_device.hpp"
#include "backends/vulkan/command_queue.hpp"
#include "backends/vulkan/compiler.hpp"

namespace gpud::core::vulkan {
namespace {

class VulkanDevice final : public KernelDevice {
 public:
  VulkanDevice(const PhysicalDevice& physical, KernelStore& store)
      : KernelDevice(physical.target, store), device_(physical), queue_(device_) {}

  ~VulkanDevice() override {
    vkDeviceWaitIdle(device_.get());
    drop_kernels();
  }

  Limits limits() const override { return device_.physical().limits; }

  std::unique_ptr<Memory> allocate(uint64_t size) override {
    if (allocations_ >= device_.physical().max_allocation_count) {
      fail(ErrorKind::out_of_memory, "the device's maxMemoryAllocationCount of ", allocations_,
           " is reached");
    }
    return std::make_unique<Allocation>(*this, size);
  }

  void write(Memory& memory, uint64_t offset, ConstBytes bytes) override {
    queue_.upload(bytes, handle_of(memory), offset);
  }

  void read(Memory& memory, uint64_t offset, MutableBytes bytes) override {
    queue_.download(handle_of(memory), offset, bytes);
  }

  void pace() override { queue_.pace(); }
  void finish() override { queue_.finish(); }

 private:
  struct Allocation final : Memory {
    Allocation(VulkanDevice& device, uint64_t size)
        : owner(device), buffer(device.device_, size, Buffer::Use::tensors) {
      ++owner.allocations_;
    }
    ~Allocation() override { --owner.allocations_; }

    VulkanDevice& owner;
    Buffer buffer;
  };

  /// Its image is the length of the SPIR-V in words, the SPIR-V, and the driver's pipeline cache.
  struct Shader final : Kernel {
    Shader(VkDevice owner, std::vector<uint32_t> spirv, const kernels::Variant& variant,
           std::string_view cached)
        : device(owner),
          code(std::move(spirv)),
          pipeline(owner, code, variant.dtypes.size(), cached) {}

    std::string image() const override {
      std::string bytes((1 + code.size()) * sizeof(uint32_t), '\0');
      store_unaligned(bytes.data(), static_cast<uint32_t>(code.size()));
      std::memcpy(&bytes[sizeof(uint32_t)], code.data(), code.size() * sizeof(uint32_t));
      return bytes + pipeline.cached(device);
    }

    VkDevice device;
    std::vector<uint32_t> code;
    Pipeline pipeline;
  };

  static VkBuffer handle_of(Memory& memory) {
    return static_cast<Allocation&>(memory).buffer.get();
  }

  std::unique_ptr<Kernel> compile(const std::string& source,
                                  const kernels::Variant& variant) override {
    return std::make_unique<Shader>(device_.get(), compile_glsl(source), variant, "");
  }

  std::unique_ptr<Kernel> restore(const std::string& image,
                                  const kernels::Variant& variant) override {
    std::vector<uint32_t> code(load_unaligned<uint32_t>(image.data()));
    const size_t size = code.size() * sizeof(uint32_t);
    const std::string cached = image.substr(sizeof(uint32_t) + size);
    std::memcpy(code.data(), &image[sizeof(uint32_t)], size);
    return std::make_unique<Shader>(device_.get(), std::move(code), variant, cached);
  }

  void launch(Kernel& kernel, const kernels::Launch& launch,
              std::span<Memory* const> memory) override {
    std::vector<VkDescriptorBufferInfo> operands;
    operands.reserve(memory.size());
    for (size_t i = 0; i < memory.size(); ++i) {
      operands.push_back(
          {handle_of(*memory[i]), launch.bindings[i].begin, launch.bindings[i].size()});
    }
    const auto parameters = std::as_bytes(std::span(launch.parameters));
    queue_.dispatch(static_cast<Shader&>(kernel).pipeline, {parameters.data(), parameters.size()},
                    operands, launch.groups);
  }

  LogicalDevice device_;
  CommandQueue queue_;
  uint32_t allocations_ = CommandQueue::allocation_count;
};

}  // namespace

std::unique_ptr<Device> open_device(const PhysicalDevice& physical, KernelStore& store) {
  return std::make_unique<VulkanDevice>(physical, store);
}

}  // namespace gpud::core::vulkan
