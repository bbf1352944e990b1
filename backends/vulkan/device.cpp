#include "backends/vulkan/device.hpp"

#include "backends/common/kernel_device.hpp"
#include "backends/vulkan/command_queue.hpp"
#include "backends/vulkan/compiler.hpp"

namespace gpud::core::vulkan {
namespace {

bool is_cooperative(const kernels::Variant& variant) {
  return variant.tile.engine != kernels::Engine::portable;
}

ConstBytes parameters_of(const kernels::Launch& launch) {
  const auto bytes = std::as_bytes(std::span(launch.parameters));
  return {bytes.data(), bytes.size()};
}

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
    return std::make_unique<Allocation>(device_, size);
  }

  void write(Memory& memory, uint64_t offset, ConstBytes bytes) override {
    queue_.with_room(bytes.size).upload(bytes, handle_of(memory), offset);
  }

  void read(Memory& memory, uint64_t offset, MutableBytes bytes) override {
    queue_.download(handle_of(memory), offset, bytes);
  }

  std::unique_ptr<Sequence> record(std::vector<BoundTask> tasks) override {
    std::vector<Dispatch> dispatches;
    uint64_t staging_size = 0;
    for (const BoundTask& task : tasks) {
      const Dispatch& added = dispatches.emplace_back(dispatch_of(task));
      staging_size += round_up<uint64_t>(parameters_of(added.launch).size, binding_alignment);
    }
    return std::make_unique<Recording>(*this, std::move(dispatches), staging_size);
  }

  void pace() override { queue_.pace(); }
  void finish() override { queue_.finish(); }

 private:
  struct Allocation final : Memory {
    Allocation(const LogicalDevice& device, uint64_t size)
        : buffer(device, size, Buffer::Use::tensors) {}

    Buffer buffer;
  };

  /// Its image is the length of the SPIR-V in words, the SPIR-V, and the driver's pipeline cache.
  struct Shader final : Kernel {
    Shader(const LogicalDevice& owner, std::vector<uint32_t> spirv, const kernels::Variant& variant,
           std::string_view cached)
        : device(owner.get()),
          code(std::move(spirv)),
          pipeline(device, code, variant.dtypes.size(),
                   is_cooperative(variant) ? owner.physical().cooperative.units.subgroup_size : 0,
                   cached) {}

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

  struct Recording final : Sequence {
    Recording(VulkanDevice& owner, std::vector<Dispatch> all, uint64_t staging_size)
        : queue(owner.queue_),
          dispatches(std::move(all)),
          commands(owner.device_, CommandList::Use::reusable,
                   static_cast<uint32_t>(dispatches.size()), staging_size) {
      for (const auto& [kernel, launch, memory] : dispatches)
        add_to(commands, *kernel, launch, memory);
      commands.end();
    }

    ~Recording() override {
      try {
        queue.finish();
      } catch (const Error&) {
        return;  // the device is lost, which its next user hears too
      }
    }

    void run() override { queue.with_room(0).execute(commands); }

    CommandQueue& queue;
    std::vector<Dispatch> dispatches;
    CommandList commands;
  };

  static VkBuffer handle_of(Memory& memory) {
    return static_cast<Allocation&>(memory).buffer.get();
  }

  std::unique_ptr<Kernel> compile(const std::string& source,
                                  const kernels::Variant& variant) override {
    return std::make_unique<Shader>(device_, compile_glsl(source, is_cooperative(variant)), variant,
                                    "");
  }

  std::unique_ptr<Kernel> restore(const std::string& image,
                                  const kernels::Variant& variant) override {
    std::vector<uint32_t> code(load_unaligned<uint32_t>(image.data()));
    const size_t size = code.size() * sizeof(uint32_t);
    const std::string cached = image.substr(sizeof(uint32_t) + size);
    std::memcpy(code.data(), &image[sizeof(uint32_t)], size);
    return std::make_unique<Shader>(device_, std::move(code), variant, cached);
  }

  void launch(Kernel& kernel, const kernels::Launch& launch,
              std::span<Memory* const> memory) override {
    add_to(queue_.with_room(parameters_of(launch).size), kernel, launch, memory);
  }

  static void add_to(CommandList& commands, Kernel& kernel, const kernels::Launch& launch,
                     std::span<Memory* const> memory) {
    std::array<VkDescriptorBufferInfo, max_task_operands> operands{};
    for (size_t i = 0; i < memory.size(); ++i) {
      operands.at(i) = {handle_of(*memory[i]), launch.bindings[i].begin, launch.bindings[i].size()};
    }
    commands.dispatch(static_cast<Shader&>(kernel).pipeline, parameters_of(launch),
                      {operands.data(), memory.size()}, launch.groups);
  }

  LogicalDevice device_;
  CommandQueue queue_;
};

}  // namespace

std::unique_ptr<Device> open_device(const PhysicalDevice& physical, KernelStore& store) {
  return std::make_unique<VulkanDevice>(physical, store);
}

}  // namespace gpud::core::vulkan
