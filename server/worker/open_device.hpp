#pragma once

#include "server/planner/memory_pool.hpp"
#include "server/settings.hpp"
#include "server/worker/kernel_files.hpp"

namespace gpud::core::server {

/// The device that a child was assigned.
class OpenDevice {
 public:
  OpenDevice(const Settings& settings, const Assignment& assignment);

 private:
  FoundDevice found_;
  KernelFiles kernels_;

 public:
  const DeviceInfo& info;
  std::unique_ptr<Device> device;
  Limits limits;
  MemoryPool pool;
};

}  // namespace gpud::core::server
