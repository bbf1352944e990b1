#pragma once

#include <set>

#include "backends/interface/tuning.hpp"

namespace gpud::core::server {

/// The workloads for which a session has no kernel yet, not even the default.
using Undecided = std::set<Workload>;

/// Thrown by a lowering that needs one of them. It is no failure, and so no std::exception.
struct KernelUndecided {
  Workload workload;
};

}  // namespace gpud::core::server
