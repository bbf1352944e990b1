#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/vulkan/buffer.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/timestamps.hpp"
#include "kernels/assembly/launch.hpp"
#include "kernels/tasks/task.hpp"

namespace gpud::core::vulkan {

using BufferRange = VkDescriptorBufferInfo;

/// A binding of parameters extends this many bytes past its padded block, so that a shader can
/// prefetch the next launch's. A buffer of blocks needs that room after its last.
constexpr uint64_t parameter_overlap = binding_alignment;

/// A command buffer, with the descriptors that its commands read. Each command sees what those
/// before it wrote, in this list or an earlier one.
class CommandList {
 public:
  /// A reusable list is not submitted, but is executed by others any number of times.
  enum class Use : uint8_t { once, reusable };

  /// What a dispatch lets the next command do. The last of a list makes it wait.
  enum class Next : uint8_t { waits, runs_beside };

  CommandList(const LogicalDevice& device, Use use, uint32_t max_commands);

  bool is_empty() const { return command_count_ == 0; }
  bool is_full() const { return command_count_ >= max_commands_; }

  /// The bytes travel in the command itself. Their number and `offset` are multiples of 4.
  void upload(ConstBytes bytes, VkBuffer to, uint64_t offset);
  void upload(const BufferRange& staged, VkBuffer to, uint64_t offset);
  void copy_for_host(VkBuffer from, uint64_t offset, uint64_t size, VkBuffer to);

  /// `parameters` may be empty.
  void dispatch(const Pipeline& pipeline, const BufferRange& parameters,
                std::span<const BufferRange> operands, kernels::Groups groups,
                Next next = Next::waits);
  void execute(const CommandList& reusable);

  /// Of the moment when the commands before it have ended. The first clears the others.
  void write_timestamp(const Timestamps& ticks, uint32_t index);

  /// Ends a list that is not empty.
  const VkCommandBuffer& end();

  /// For a list that is not running.
  void clear();

 private:
  void count_command();
  void begin_command();
  void begin_upload(const BufferRange& to);
  void end_uploads();
  void end_command(VkPipelineStageFlags stage, VkAccessFlags writes, bool is_for_host = false);

  VkDevice device_;
  Use use_;
  uint32_t max_commands_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer commands_ = nullptr;
  uint32_t command_count_ = 0;
  std::vector<BufferRange> open_uploads_;  // they do not overlap, so share one barrier
};

}  // namespace gpud::core::vulkan
