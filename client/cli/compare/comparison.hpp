#pragma once

// What a comparison found. Times are in seconds, and rates per second.

#include "reports/peaks.hpp"
#include "targets.hpp"
#include "workloads.hpp"

namespace gpuctl {

using gpud::reports::Peaks;

struct Link {
  double round_trip = 0;
  double upload_rate = 0;
  double download_rate = 0;
};

/// One job on one device.
struct Outcome {
  bool is_measured() const { return status == "measured"; }
  bool has_transfers() const { return timings.end_to_end.rounds > 0; }
  double end_to_end() const { return has_transfers() ? timings.end_to_end.median : predicted; }
  double bytes() const { return static_cast<double>(timings.input_bytes + timings.output_bytes); }
  double flop_rate() const { return job.operations() / timings.device.median; }
  double byte_rate() const { return bytes() / timings.device.median; }

  Job job;
  std::string status;  // "measured", "wrong", "unsupported", "skipped" or "failed"
  std::string reason;
  double error = 0;

  // The rest is only for one that was measured.
  gpud::Measurement timings{};
  double predicted = 0;  // end to end, from the link's rates and the device's time
  double flop_share = 0;
  double byte_share = 0;
  std::string bound;             // on the device: "arithmetic", "memory" or "launch"
  std::string end_to_end_bound;  // that, or "network"
};

struct Contender {
  Target target;
  Peaks peaks;
  Link link;
  std::vector<Outcome> outcomes;  // one for each job
};

using Contenders = std::vector<const Contender*>;

struct LocalTime {
  double seconds = 0;      // 0 if unknown
  bool is_scaled = false;  // from a part of the job, or a smaller one
};

/// For the jobs of one op and dtype.
struct Verdict {
  std::string series;
  Contenders fastest;  // several if no difference between them was measured
  Contenders fastest_on_device;
  const Job* offload_from =
      nullptr;  // to the first of the fastest; and at every larger size that was compared
  std::string text;
  std::optional<size_t> deciding_job;  // whose figures the text gives
};

struct Comparison {
  /// The positions of each series' jobs, smallest first.
  std::vector<std::vector<size_t>> series() const;

  std::vector<Job> jobs;  // a series' are together
  std::vector<Contender> contenders;
  std::string baseline;          // what "locally" means
  std::vector<LocalTime> local;  // one for each job
};

/// They point into the comparison.
std::vector<Verdict> verdicts_of(const Comparison& comparison);

/// As "f16 storage, f32 arithmetic".
std::string precision_of(gpud::DType dtype);

}  // namespace gpuctl
