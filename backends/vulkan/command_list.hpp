#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/vulkan/buffer.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace gpud::core::vulkan {

/// A command buffer, with the staging memory and descriptors that its commands read. Each command
/// sees what those before it wrote, in this list or an earlier one.
class CommandList {
 public:
  /// A reusable list is not submitted, but is executed by others any number of times.
  enum class Use : uint8_t { once, reusable };

  CommandList(const LogicalDevice& device, Use use, uint32_t max_commands, uint64_t staging_size);

  bool is_empty() const { return command_count_ == 0; }
  bool has_room(uint64_t staged_bytes) const;

  // Each of these needs room.
  void upload(ConstBytes bytes, VkBuffer to, uint64_t offset);
  void copy_for_host(VkBuffer from, uint64_t offset, uint64_t size, VkBuffer to);
  void dispatch(const Pipeline& pipeline, ConstBytes parameters,
                std::span<const VkDescriptorBufferInfo> operands, std::array<uint32_t, 2> groups);
  void execute(const CommandList& reusable);

  /// Of the moment when the commands before it have ended.
  void write_timestamp(VkQueryPool pool, uint32_t index);

  /// Ends a list that is not empty.
  const VkCommandBuffer& end();

  /// For a list that is not running.
  void clear();

 private:
  void count_command();
  void begin_command();
  VkDescriptorBufferInfo stage(ConstBytes bytes);
  void end_uploads();
  void end_command(VkPipelineStageFlags stage, VkAccessFlags writes, bool is_for_host = false);

  VkDevice device_;
  Use use_;
  uint32_t max_commands_;
  uint64_t staging_size_;
  Buffer staging_;  // uploads and parameter blocks
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer commands_ = nullptr;
  uint64_t staged_ = 0;
  uint32_t command_count_ = 0;
  std::vector<VkDescriptorBufferInfo> open_uploads_;  // they do not overlap, so share one barrier
};

}  // namespace gpud::core::vulkan
