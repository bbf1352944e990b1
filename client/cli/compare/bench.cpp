#include "compare/bench.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compare/inputs.hpp"

namespace gpuctl {
namespace {

using gpud::DType;

constexpr double long_transfer = 0.04;

/// A job runs for a check, a warm-up and three rounds. Each round of transfers is two more.
constexpr double runs_per_job = 5;
constexpr double transfers_per_job = 6;

constexpr double longest_measurement = 0.5;

/// A job as short as this runs even if a slow compiler has taken all the time.
constexpr double always_affordable = 0.02;

/// A coarse clock may not tick during a short kernel, and rates divide by the time.
gpud::Measurement time_job(const Job& job, const std::vector<gpud::Tensor>& tensors, double seconds,
                           bool with_transfers) {
  gpud::Measurement found = with_transfers
                                ? gpud::measure_with_weights(job.op, tensors, job.resident_inputs(),
                                                             job.attributes(), seconds)
                                : gpud::measure(job.op, tensors, job.attributes(), seconds, false);
  found.device.median = std::max(found.device.median, 1e-9);
  return found;
}

class Bench {
 public:
  Bench(Contender& contender, Deadline deadline, bool with_transfers)
      : peaks_(contender.peaks),
        link_(contender.link),
        memory_(contender.target.info.memory),
        deadline_(deadline),
        with_transfers_(with_transfers),
        inputs_(contender.target.server.connect(contender.target.info.id)) {
    peaks_.launch_seconds = probe({"multiply", DType::f32, {1}}, false).device.median;
    measure_bandwidth();
    if (with_transfers) measure_link();
  }

  /// `jobs_left` share the remaining time. The only job of a comparison is never skipped.
  void run(Outcome& outcome, size_t jobs_left, bool may_skip) {
    const Job& job = outcome.job;
    const double peak = peak_for(job);
    const double least =
        std::max(peak > 0 ? job.operations() / peak : 0, job.bytes() / peaks_.bytes);
    if (may_skip && !fits(job)) {
      outcome.status = "skipped";
      outcome.reason = "it would take too much of the device's memory";
      return;
    }
    if (may_skip && runs_per_job * least > std::max(seconds_left() / 2, always_affordable)) {
      outcome.status = "skipped";
      outcome.reason = "it would take longer than --time allows";
      return;
    }
    const std::vector<gpud::Tensor> tensors = inputs_.make(job);
    const double allowance = std::max(seconds_left(), 0.0) / static_cast<double>(jobs_left);
    const bool transfers =
        with_transfers_ &&
        transfers_per_job *
                ((job.uploaded_bytes() + job.output_bytes()) / link_.upload_rate + least) <
            std::max(allowance, always_affordable);
    outcome.timings =
        time_job(job, tensors, std::min(allowance / 4, longest_measurement), transfers);
    const Accuracy accuracy = inputs_.check(job, tensors);
    outcome.error = accuracy.error;
    outcome.reason = accuracy.difference;
    outcome.status = accuracy.difference.empty() ? "measured" : "wrong";
    if (outcome.is_measured() && job.op == "matmul" && job.arithmetic() == job.dtype) {
      peaks_.flops[job.dtype] = std::max(peak, outcome.flop_rate());
    }
  }

  /// Once the peaks are final.
  void interpret(Outcome& outcome) {
    const gpud::Measurement& timings = outcome.timings;
    const double peak = peak_for(outcome.job);
    outcome.flop_share = peak > 0 ? outcome.flop_rate() / peak : 0;
    outcome.byte_share = outcome.byte_rate() / peaks_.bytes;
    const double launch_share =
        peaks_.launch_seconds * static_cast<double>(timings.launches) / timings.device.median;
    outcome.bound = gpud::reports::bound_of(outcome.flop_share, outcome.byte_share, launch_share);
    if (!with_transfers_) return;

    const double on_link = link_.round_trip + outcome.job.uploaded_bytes() / link_.upload_rate +
                           static_cast<double>(timings.output_bytes) / link_.download_rate;
    outcome.predicted = on_link + timings.device.median;
    outcome.end_to_end_bound = on_link > timings.device.median ? "network" : outcome.bound;
  }

 private:
  double seconds_left() const { return (deadline_ - std::chrono::steady_clock::now()).count(); }

  bool fits(const Job& job) const { return job.bytes() <= static_cast<double>(memory_) / 8; }

  gpud::Measurement probe(const Job& job, bool with_transfers) {
    return time_job(job, inputs_.make(job), with_transfers ? 0.1 : 0.03, with_transfers);
  }

  /// On the device, or 0 if the result is wrong: such a time is no peak.
  double checked_seconds(const Job& job) {
    const std::vector<gpud::Tensor> tensors = inputs_.make(job);
    if (!inputs_.check(job, tensors).difference.empty()) return 0;
    return time_job(job, tensors, 0.03, false).device.median;
  }

  void measure_bandwidth() {
    peaks_.bytes = gpud::reports::find_peak_bytes(
        [&](int64_t count) { return checked_seconds({"multiply", DType::f32, {count}}); }, memory_);
    if (peaks_.bytes == 0)
      throw gpud::Error(GPUD_ERROR_WRONG_RESULT, "it multiplies wrongly; see `gpuctl verify`");
  }

  /// 0 if it is unknown.
  double peak_for(const Job& job) {
    const DType dtype = job.arithmetic();
    const auto time_matmul = [&](int64_t side) {
      return checked_seconds({"matmul", dtype, {side, side, side}});
    };
    if (!peaks_.flops.contains(dtype))
      peaks_.flops[dtype] = gpud::reports::find_peak_flops(time_matmul, dtype, memory_);
    return peaks_.flops[dtype];
  }

  void measure_link() {
    link_.round_trip = probe({"copy", DType::f32, {1}}, true).download.median;
    for (Job job{"copy", DType::f32, {1 << 14}};;) {
      const gpud::Measurement found = probe(job, true);
      const auto rate = [&](const gpud_timing& timing) {
        return static_cast<double>(found.input_bytes) /
               std::max(timing.median - link_.round_trip, timing.median / 4);
      };
      link_.upload_rate = rate(found.upload);
      link_.download_rate = rate(found.download);
      const double seconds =
          std::max(found.upload.median, found.download.median) - link_.round_trip;
      job.shape[0] *= seconds > long_transfer / 4 ? 4 : 8;
      if (seconds > long_transfer || job.shape[0] > 1 << 23 || !fits(job)) return;
    }
  }

  Peaks& peaks_;
  Link& link_;
  uint64_t memory_;
  Deadline deadline_;
  bool with_transfers_;
  Inputs inputs_;
};

void note_failure(Outcome& outcome, const gpud::Error& error) {
  const bool is_refused =
      error.status() == GPUD_ERROR_UNSUPPORTED || error.status() == GPUD_ERROR_INVALID;
  outcome.status = is_refused ? "unsupported" : "failed";
  outcome.reason = error.what();
}

}  // namespace

Contender run_bench(const Target& target, const std::vector<Job>& jobs, Deadline deadline,
                    bool with_transfers) {
  Contender contender{target, {}, {}, {}};
  for (const Job& job : jobs) contender.outcomes.push_back({job});
  std::optional<Bench> bench;
  try {
    bench.emplace(contender, deadline, with_transfers);
  } catch (const gpud::Error& error) {
    for (Outcome& outcome : contender.outcomes) note_failure(outcome, error);
    return contender;
  }

  // Small jobs go first, so that running out of time costs each series only its largest.
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t job) { return jobs[job].bytes(); });
  size_t jobs_left = jobs.size();
  for (const size_t job : order) {
    try {
      bench->run(contender.outcomes[job], jobs_left--, jobs.size() > 1);
    } catch (const gpud::Error& error) {
      note_failure(contender.outcomes[job], error);
    }
  }
  for (Outcome& outcome : contender.outcomes) {
    if (outcome.is_measured()) bench->interpret(outcome);
  }
  std::erase_if(contender.peaks.flops, [](const auto& entry) { return entry.second == 0; });
  return contender;
}

}  // namespace gpuctl
