#pragma once

#include "backends/vulkan/command_list.hpp"

namespace gpud::core::vulkan {

/// Runs commands in order. One submission is recorded while the other runs.
class CommandQueue {
 public:
  explicit CommandQueue(const LogicalDevice& device);

  /// Where to put one more command.
  CommandList& with_room(uint64_t staged_bytes);

  void download(VkBuffer from, uint64_t offset, MutableBytes bytes);

  /// Submits what is recorded, and waits for the submission before it.
  void pace();
  void finish();

 private:
  struct Submission {
    explicit Submission(const LogicalDevice& device);

    CommandList commands;
    Owned<VkFence> done;
    bool running = false;
  };

  void wait_for(Submission& submission);

  VkDevice device_;
  VkQueue queue_ = nullptr;
  Buffer downloads_;
  Submission recording_;
  Submission submitted_;
};

}  // namespace gpud::core::vulkan
