#pragma once

// Loading a backend module and one of its drivers, which only the supervisor's children do.

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// The devices of the assignment's driver, with identities that differ.
std::vector<FoundDevice> find_devices(const Settings& settings, const Assignment& assignment);

/// Tells the supervisor the backend's drivers, or if one is assigned, that driver's devices.
void run_probe(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
