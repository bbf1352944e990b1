#pragma once

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// The life of a checker: a process that compares each of a GPU's ops with the reference beside its
/// worker, so that no client waits for them and one that crashes harms no session.
void run_checker(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
