#pragma once

#include <algorithm>
#include <thread>

#include "protocol/ops/device_info.hpp"

namespace gpud::core::server {

/// How many threads may compile kernels before they are needed. Each takes a few hundred megabytes.
inline unsigned spare_compilers(const DeviceInfo& device) {
  const bool is_gpu = device.kind < DeviceKind::cpu;
  return is_gpu ? std::min(std::thread::hardware_concurrency() / 2, 6U) : 0;
}

}  // namespace gpud::core::server
