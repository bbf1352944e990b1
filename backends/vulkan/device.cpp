#include "backends/vulkan/device.hpp"

#include "backends/vulkan/inspection.hpp"
#include "backends/vulkan/recording.hpp"
#include "backends/vulkan/user_code.hpp"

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

  std::optional<uint64_t> free_memory() const override { return device_.physical().free_memory(); }

  std::unique_ptr<Memory> allocate(uint64_t size) override {
    return std::make_unique<Allocation>(device_, size);
  }

  void write(Memory& memory, uint64_t offset, ConstBytes bytes) override {
    queue_.upload(bytes, buffer_of(memory).get(), offset);
  }

  void download(Memory& memory, uint64_t offset, MutableBytes bytes) override {
    queue_.download(buffer_of(memory).get(), offset, bytes);
  }

  std::unique_ptr<Sequence> make_sequence(std::span<const BoundTask> tasks) override {
    return std::make_unique<Recording>(as_owner(), tasks);
  }

  void pace() override { queue_.pace(); }
  void drain() override { queue_.finish(); }

  std::vector<double> time_each(std::span<const BoundTask> tasks) override {
    if (device_.timestamp_bits() == 0 || tasks.empty()) return Device::time_each(tasks);
    return intervals_of(tasks, tasks.size());
  }

  double time_all(std::span<const BoundTask> tasks) override {
    return device_.timestamp_bits() == 0 ? Device::time_all(tasks) : intervals_of(tasks, 1)[0];
  }

 private:
  std::vector<double> intervals_of(std::span<const BoundTask> tasks, size_t count) {
    const Timestamps ticks(device_, static_cast<uint32_t>(count + 1));
    Recording(as_owner(), tasks, &ticks).run();
    finish();
    return ticks.intervals();
  }

  Recording::Owner as_owner() { return {*this, device_, queue_}; }

  std::unique_ptr<Kernel> compile(const std::string& source,
                                  const kernels::Variant& variant) override {
    return std::make_unique<Shader>(device_, compile_glsl(source, is_cooperative(variant)), variant,
                                    "");
  }

  std::unique_ptr<Kernel> restore(const std::string& image,
                                  const kernels::Variant& variant) override {
    return Shader::from_image(device_, image, variant);
  }

  std::shared_ptr<UserCode> compile_user(const SourceFile& file,
                                         const std::string& entry) override {
    return compile_user_code(device_.physical(), file, entry);
  }

  std::unique_ptr<Kernel> load_user(const kernels::Variant& variant) override {
    const auto& code = static_cast<const VulkanCode&>(*variant.user.code);
    return std::make_unique<Shader>(device_, code.for_group(variant.group()), variant, "");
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
    if (const auto interface = variant ? own_interface(*variant) : interface_of(code, physical)) {
      show_to_driver(device_, code, *interface, build);
    } else {
      build.log +=
          "The driver did not see it: gpud builds pipelines only for single buffers in set 0.\n";
    }
    return build;
  }

  void launch(Kernel& kernel, const kernels::Launch& launch,
              std::span<Memory* const> memory) override {
    std::array<BufferRange, max_task_operands> operands{};
    for (size_t i = 0; i < memory.size(); ++i) {
      operands.at(i) = {buffer_of(*memory[i]).get(), launch.bindings[i].begin,
                        launch.bindings[i].size()};
    }
    queue_.dispatch(static_cast<Shader&>(kernel).pipeline(), parameters_of(launch),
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
