#pragma once

#include <mutex>

#include "server/lowering/undecided.hpp"
#include "server/process/settings.hpp"
#include "server/state/tuning_record.hpp"

namespace gpud::core::server {

/// The best kernels that a worker knows of so far. Any thread may call it.
class KernelChoices {
 public:
  explicit KernelChoices(Seconds longest = {}) : longest_wait(longest) {}

  /// Takes the choices that the record has, and keeps any others.
  void learn(TuningRecord& record, const Device& device);

  /// The workloads that a scout has yet to report on.
  void expect(Undecided unscouted);

  /// Adds those that beat the default, and gives the workloads that are still expected.
  Undecided add_to(Tuning& tuning) const;

  /// Asks the scout to do this workload next.
  void hurry(Workload workload);

  /// For a session, from when it first waits for the scout.
  const Seconds longest_wait;

 private:
  mutable std::mutex mutex_;
  Tuning chosen_;
  Undecided expected_;
  Undecided hurried_;
};

}  // namespace gpud::core::server
