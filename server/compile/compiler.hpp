#pragma once

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// The life of a process that answers one compile request, so that a compiler that crashes, hangs
/// or takes all memory costs nothing else.
void run_compiler(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
