#pragma once

#include "server/lowering/call.hpp"

namespace gpud::core::server {

/// Plans and runs work for the daemon itself, which takes no turns.
struct Runner {
  Runner(Device& target, MemoryPool& pool, const Limits& limits)
      : device(target), jobs(limits), planner(target, pool, jobs) {}

  void run_jobs() {
    while (jobs.front() != nullptr) jobs.run_front(device);
  }

  void run(const Call& call) {
    plan(planner, call);
    run_jobs();
  }

  Device& device;
  JobQueue jobs;
  Planner planner;
};

}  // namespace gpud::core::server
