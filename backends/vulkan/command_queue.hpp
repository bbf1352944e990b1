#pragma once

#include <chrono>

#include "backends/vulkan/staging.hpp"

namespace gpud::core::vulkan {

/// Runs commands in order. One submission is recorded while the other runs.
class CommandQueue {
 public:
  explicit CommandQueue(const LogicalDevice& device);

  void upload(ConstBytes bytes, VkBuffer to, uint64_t offset);
  void download(VkBuffer from, uint64_t offset, MutableBytes bytes);
  void dispatch(const Pipeline& pipeline, ConstBytes parameters,
                std::span<const BufferRange> operands, kernels::Groups groups);

  /// Holds on to the list until it has run.
  void execute(std::shared_ptr<const CommandList> reusable);

  /// Submits what is recorded, and waits for the submission before it.
  void pace();
  void finish();

 private:
  struct Submission {
    explicit Submission(const LogicalDevice& device);

    std::vector<std::shared_ptr<const CommandList>> executed;
    CommandList commands;
    Staging uploads;
    Staging parameters;
    Owned<VkFence> done;
    bool running = false;
  };

  /// The list to put one more command in.
  CommandList& with_room();

  void wait_for(Submission& submission);

  /// This is left until the next submission runs, so that no result has to wait for it.
  void make_reusable(Submission& submission);

  VkDevice device_;
  std::chrono::microseconds patience_;  // how long a wait polls before it sleeps
  VkQueue queue_ = nullptr;
  Buffer downloads_;
  Submission recording_;
  Submission submitted_;
};

}  // namespace gpud::core::vulkan
