#pragma once

// PoCL and lavapipe generate a kernel's code at its first launch, and run nothing else in that
// process meanwhile. So another process launches the kernel first, which leaves the code in the
// driver's own cache on disk.

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// Starts a process for Device::rehearse(), and waits for it. False if it could not rehearse.
/// Throws if the kernel crashed it or hung it, as it would the worker.
bool rehearse_elsewhere(const Settings& settings, Assignment assignment,
                        const std::string& request);

/// The main function of that process.
void run_rehearsal(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
