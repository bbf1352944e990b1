#pragma once

// What the machine and the daemon's cgroup allow it. Drivers see only the whole machine, and in a
// container they would start threads that are throttled, and take memory until the kernel kills
// them.

#include "protocol/ops/device_info.hpp"

namespace gpud::core::server {

/// Sets the variables by which child processes' drivers choose their threads, unless they are set.
void limit_threads_of_drivers();

/// Whether the device's tensors take the host's memory.
bool uses_host_memory(const DeviceInfo& device);

/// The bytes that all such devices may hold together.
uint64_t host_memory_limit();

/// Lowers what such a device offers.
void limit_memory(DeviceInfo& device);

}  // namespace gpud::core::server
