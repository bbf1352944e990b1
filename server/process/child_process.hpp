#pragma once

#include "base/os/handover.hpp"
#include "server/process/settings.hpp"

namespace gpud::core::server {

/// Where the daemon's own program is, until an upgrade replaces it.
std::string own_program();

/// Starts that program again, with the same settings.
Spawned spawn_child(const std::string& program, const Settings& settings,
                    const Assignment& assignment);

/// For a status from waitpid. It completes "it ...", and is empty for a clean exit.
std::string describe_exit(int status);

}  // namespace gpud::core::server
