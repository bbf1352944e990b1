#pragma once

#include "backends/opencl/device.hpp"
#include "kernels/assembly/launch.hpp"

namespace gpud::core::opencl {

/// The arguments of one launch of a user's kernel. Such a kernel takes no offsets, so a tensor
/// within an allocation is passed as a sub-buffer, or as a copy where the device allows none to
/// start. The driver keeps both while queued work uses them.
class UserArguments {
 public:
  /// Queues any copies. `allocations` holds that of each binding.
  UserArguments(const cl::CommandQueue& queue, const kernels::Launch& launch,
                std::vector<cl::Buffer> allocations);

  void set_in(cl::Kernel& kernel) const;

  /// For after the launch.
  void queue_copies_back() const;

 private:
  cl::Buffer buffer_for(size_t slot, uint64_t alignment);

  const cl::CommandQueue& queue_;
  const kernels::Launch& launch_;
  std::vector<cl::Buffer> allocations_;
  std::vector<cl::Buffer> passed_;  // by binding
  std::vector<cl_mem> copies_;      // among those
};

}  // namespace gpud::core::opencl
