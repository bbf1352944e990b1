#pragma once

// What the daemon's cgroup allows it. Drivers see only the whole machine, and in a container they
// would start threads that are throttled, and take memory until the kernel kills them.

#include "protocol/device_info.hpp"

namespace gpud::core::server {

/// Sets the variables by which child processes' drivers choose their threads, unless they are set.
void limit_threads_of_drivers();

/// Lowers what a device that computes in the host's memory offers.
void limit_memory(DeviceInfo& device);

}  // namespace gpud::core::server
