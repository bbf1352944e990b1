#pragma once

// Two processes find a device's kernels, beside its worker, so that a candidate that crashes harms
// no session. Each goes on from the record.

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// The life of a scout. For each workload, it finds the first known good candidate that gives right
/// answers, and times nothing. A workload that a session is waiting for comes first.
void run_scout(const Settings& settings, const Assignment& assignment);

/// The life of a tuner, which times every candidate. It ends as soon as a client uses the card.
void run_tuner(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
