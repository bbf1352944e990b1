#pragma once

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// The daemon's main process, which never loads a driver or touches a tensor. It finds devices,
/// keeps a worker running for each, routes clients to them, and answers control connections.
/// Returns after SIGTERM or SIGINT, and throws if it cannot listen.
void run_supervisor(const Settings& settings);

}  // namespace gpud::core::server
