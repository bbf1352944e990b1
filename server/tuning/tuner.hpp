#pragma once

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// The life of a tuner: a process that times a device's candidate kernels beside its worker, so
/// that no client waits for them and one that crashes harms no session. It goes on from the record.
void run_tuner(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
