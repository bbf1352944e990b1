#pragma once

#include <array>
#include <span>

#include "backends/vulkan/buffer.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace gpud::core::vulkan {

/// Makes a Vulkan queue run commands in order, each seeing what the last wrote. One submission is
/// recorded while the other runs.
class CommandQueue {
 public:
  /// Two for uploads and one for downloads.
  static constexpr uint32_t allocation_count = 3;

  explicit CommandQueue(const LogicalDevice& device);

  void upload(ConstBytes bytes, VkBuffer to, uint64_t offset);
  void download(VkBuffer from, uint64_t offset, MutableBytes bytes);
  void dispatch(const Pipeline& pipeline, ConstBytes parameters,
                std::span<const VkDescriptorBufferInfo> operands, std::array<uint32_t, 2> groups);

  /// Submits what is recorded, and waits for the submission before it.
  void pace();
  void finish();

 private:
  struct Submission {
    explicit Submission(const LogicalDevice& device);

    Buffer staging;  // uploads and parameter blocks
    Owned<VkDescriptorPool> descriptors;
    Owned<VkCommandPool> command_pool;
    Owned<VkFence> done;
    VkCommandBuffer commands = nullptr;
    uint64_t staged = 0;
    uint32_t command_count = 0;
    bool running = false;
  };

  /// Makes room for one command that reads `bytes` from staging memory, and says where they are.
  VkDescriptorBufferInfo begin_command(ConstBytes bytes);
  void end_command();
  void wait_for(Submission& submission);

  VkDevice device_;
  VkQueue queue_ = nullptr;
  Buffer downloads_;
  Submission recording_;
  Submission submitted_;
};

}  // namespace gpud::core::vulkan
