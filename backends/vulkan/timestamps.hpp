#pragma once

#include "backends/vulkan/physical_device.hpp"

namespace gpud::core::vulkan {

/// Places for readings of the device's clock, if timestamp_bits() says that it has one.
class Timestamps {
 public:
  Timestamps(const LogicalDevice& device, uint32_t count)
      : device_(device),
        count_(count),
        pool_(device.get(), vkCreateQueryPool,
              VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                    .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                    .queryCount = count},
              vkDestroyQueryPool, "timing") {}

  VkQueryPool get() const { return pool_.get(); }
  uint32_t count() const { return count_; }

  /// The seconds from each reading to the next, once all are written.
  std::vector<double> intervals() const {
    std::vector<uint64_t> ticks(count_);
    check(vkGetQueryPoolResults(device_.get(), get(), 0, count_, count_ * sizeof(uint64_t),
                                ticks.data(), sizeof(uint64_t),
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "timing");
    const uint64_t mask = UINT64_MAX >> (64 - device_.timestamp_bits());
    std::vector<double> seconds;
    for (size_t i = 1; i < ticks.size(); ++i) {
      const auto elapsed = static_cast<double>((ticks[i] - ticks[i - 1]) & mask);
      seconds.push_back(elapsed * device_.physical().nanoseconds_per_tick / 1e9);
    }
    return seconds;
  }

 private:
  const LogicalDevice& device_;
  uint32_t count_;
  Owned<VkQueryPool> pool_;
};

}  // namespace gpud::core::vulkan
