#pragma once

#include "server/tuning/problems.hpp"

namespace gpud::core::server {

/// Runs one workload as a session would, with one kernel after another. Each result is compared
/// with that of the default kernels, and a difference throws.
class Trial {
 public:
  Trial(Device& device, const DeviceInfo& info, MemoryPool& pool, const Limits& limits,
        Workload workload);

  Workload workload() const { return workload_; }

  /// Compiles the kernel, and tries it at the size that is timed.
  void prepare(const Candidate& kernel);

  /// A GPU that has sat idle through a compilation may run several times slower for a while.
  void warm_up();

  /// In GFLOP/s, of a kernel that is prepared.
  double measure(const Candidate& kernel);

  /// Tries odd sizes, and everything else that the kernel is compiled separately for.
  void check(const Candidate& kernel);

 private:
  const Problem& timed();
  Runner runner_with(const Candidate& kernel) const;

  /// Its output holds NaN.
  Runner::Job job_for(Runner& runner, const Problem& problem);
  double seconds_for(Runner& runner, const Runner::Job& job, int repeats);
  void compare(const Candidate& kernel, std::span<const Problem> problems);
  void require_agreement(const Runner::Tensor& tried, const Runner::Tensor& usual);

  Device& device_;
  const DeviceInfo& info_;
  MemoryPool& pool_;
  Workload workload_;
  Runner usual_;
  Problems problems_;
  std::optional<Problem> timed_;  // made when first needed, which spares the scout
};

}  // namespace gpud::core::server
