#pragma once

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// Opens the assigned device, and serves the clients that the supervisor hands over until SIGTERM.
/// Throws if the device cannot be opened, and ends the process if it is lost.
void run_worker(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
