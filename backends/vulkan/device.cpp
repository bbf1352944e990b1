#include "backends/vulkan/device.hpp"

#include "backends/common/kernel_device.hpp"
#include "backends/vulkan/command_queue.hpp"
#include "backends/vulkan/inspection.hpp"

namespace gpud::core::vulkan {
namespace {

bool is_cooperative(const kernels::Variant& variant) {
  return variant.tile.engine != kernels::Engine::portable;
}

ShaderInterface own_interface(const kernels::Variant& variant, const PhysicalDevice& device) {
  return ShaderInterface::for_operands(
      variant.dtypes.size(), is_cooperative(variant) ? device.cooperative.units.subgroup_size : 0);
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

  std::optional<uint64_t> free_memory() const override { return device_.physical().free_memory(); }

  std::unique_ptr<Memory> allocate(uint64_t size) override {
    return std::make_unique<Allocation>(device_, size);
  }

  void write(Memory& memory, uint64_t offset, ConstBytes bytes) override {
    queue_.with_room(bytes.size).upload(bytes, handle_of(memory), offset);
  }

  void download(Memory& memory, uint64_t offset, MutableBytes bytes) override {
    queue_.download(handle_of(memory), offset, bytes);
  }

  std::unique_ptr<Sequence> make_sequence(std::span<const BoundTask> tasks) override {
    std::vector<Dispatch> dispatches;
    uint64_t staging_size = 0;
    for (const BoundTask& task : tasks) {
      const Dispatch& added = dispatches.emplace_back(dispatch_of(task));
      staging_size += round_up<uint64_t>(parameters_of(added.launch).size, binding_alignment);
    }
    return std::make_unique<Recording>(*this, std::move(dispatches), staging_size);
  }

  void pace() override { queue_.pace(); }
  void drain() override { queue_.finish(); }

  double time(const std::function<void()>& queue) override {
    const uint32_t bits = device_.timestamp_bits();
    if (bits == 0) return Device::time(queue);
    std::array<uint64_t, 2> ticks{};
    if (timestamps_.get() == VK_NULL_HANDLE) {
      const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                       .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                       .queryCount = ticks.size()};
      timestamps_ = {device_.get(), vkCreateQueryPool, info, vkDestroyQueryPool, "timing"};
    }
    finish();
    queue_.with_room(0).write_timestamp(timestamps_.get(), 0);
    queue();
    queue_.with_room(0).write_timestamp(timestamps_.get(), 1);
    finish();
    check(vkGetQueryPoolResults(device_.get(), timestamps_.get(), 0, ticks.size(), sizeof ticks,
                                ticks.data(), sizeof ticks[0],
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "timing");
    const uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - bits);
    return static_cast<double>(elapsed) * device_.physical().nanoseconds_per_tick / 1e9;
  }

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
          pipeline(device, with_float_controls(code, owner.physical().float_controls),
                   own_interface(variant, owner.physical()), cached) {}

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

    bool rebind(size_t /*index*/, const BoundTask& /*task*/) override { return false; }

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

  Build inspect(const SourceFile& file, const kernels::Variant* variant) override {
    const PhysicalDevice& physical = device_.physical();
    Build build{.format = "spirv"};
    const Spirv code =
        variant ? with_float_controls(compile_glsl(file.source, is_cooperative(*variant)),
                                      physical.float_controls)
                : translate_glsl(file, physical.cooperative.features != nullptr, build.log);
    if (code.empty()) return build;
    build.succeeded = true;
    build.code = disassemble(code);
    if (const auto interface =
            variant ? own_interface(*variant, physical) : interface_of(code, physical)) {
      show_to_driver(device_, code, *interface, build);
    } else {
      build.log +=
          "The driver did not see it: gpud builds pipelines only for single buffers in set 0.\n";
    }
    return build;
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
  Owned<VkQueryPool> timestamps_;
};

}  // namespace

std::unique_ptr<Device> open_device(const PhysicalDevice& physical, KernelStore& store) {
  return std::make_unique<VulkanDevice>(physical, store);
}

}  // namespace gpud::core::vulkan
