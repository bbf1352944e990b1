#pragma once

#include "backends/vulkan/command_queue.hpp"
#include "backends/vulkan/shader.hpp"

namespace gpud::core::vulkan {

/// A command buffer that is executed again and again. Its pipelines, buffers and grids are fixed,
/// but its parameters are in the device's memory, so rebinding costs one upload before the next
/// run.
class Recording final : public Sequence {
 public:
  struct Owner {
    KernelDevice& kernels;
    const LogicalDevice& device;
    CommandQueue& queue;
  };

  /// The last of any `ticks` is read after all tasks. The others are read before one task each,
  /// which then runs beside no earlier one.
  Recording(const Owner& owner, std::span<const BoundTask> tasks,
            const Timestamps* ticks = nullptr);

  bool rebind(size_t index, const BoundTask& task) override;
  void run() override;

 private:
  /// The part of an allocation that a descriptor covers. The operand may move within it.
  struct Window {
    uint64_t memory_serial;
    ByteRange bytes;
  };

  /// What the command buffer holds of one launch.
  struct Command {
    std::shared_ptr<Shader> shader;
    kernels::Groups groups;
    std::vector<Window> windows;
    ByteRange parameters;
  };

  /// What a queued run needs, which may outlast the Recording.
  struct Resources {
    Resources(const LogicalDevice& device, uint64_t parameter_bytes, uint32_t max_commands)
        : parameters(device, parameter_bytes + parameter_overlap, Buffer::Use::recorded_parameters),
          list(device, CommandList::Use::reusable, max_commands) {}

    Buffer parameters;
    CommandList list;
  };

  void add_command(KernelDevice::Dispatch& dispatch);
  void set_parameters(const Command& command, kernels::Launch& launch);

  Owner owner_;
  std::vector<Command> commands_;
  std::shared_ptr<Resources> resources_;
  std::vector<std::byte> parameters_;  // the host's copy
  std::optional<ByteRange> unsent_;    // of those
};

}  // namespace gpud::core::vulkan
