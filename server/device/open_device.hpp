#pragma once

#include "server/process/settings.hpp"
#include "server/runtime/memory_pool.hpp"
#include "server/state/kernel_files.hpp"

namespace gpud::core::server {

/// The device that a child was assigned.
class OpenDevice {
 public:
  OpenDevice(const Settings& settings, const Assignment& assignment);

  const Hardware& hardware() const { return found_.hardware; }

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
