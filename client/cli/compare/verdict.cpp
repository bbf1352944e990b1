#include <algorithm>
#include <functional>
#include <ranges>

#include "compare/comparison.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

/// Of those that got the job right; null if none did.
template <class Time>
const Contender* quickest(const Comparison& comparison, size_t job, const Time& time) {
  const Contender* best = nullptr;
  for (const Contender& contender : comparison.contenders) {
    const Outcome& outcome = contender.outcomes[job];
    // A device that got one size wrong is not to be trusted with the others.
    const bool was_wrong = std::ranges::any_of(contender.outcomes, [&](const Outcome& other) {
      return other.status == "wrong" && other.job.series() == outcome.job.series();
    });
    if (!outcome.is_measured() || was_wrong) continue;
    if (!best || std::invoke(time, outcome) < std::invoke(time, best->outcomes[job]))
      best = &contender;
  }
  return best;
}

double device_time(const Outcome& outcome) {
  return outcome.timings.device.median;
}

/// `jobs` are those that some device ran.
std::string judge_offloading(const Comparison& comparison, std::vector<size_t> jobs,
                             Verdict& verdict) {
  std::erase_if(jobs, [&](size_t job) { return comparison.local[job].seconds == 0; });
  if (jobs.empty()) return "There is no local time to weigh offloading against.";
  for (const size_t job : std::views::reverse(jobs)) {
    const double remote =
        quickest(comparison, job, &Outcome::end_to_end)->outcomes[job].end_to_end();
    if (remote >= comparison.local[job].seconds) break;
    verdict.offload_from = &comparison.jobs[job];
  }
  const LocalTime& local = comparison.local[jobs.back()];
  const std::string local_time =
      (local.is_scaled ? "about " : "") + format_quantity(local.seconds, "s");
  const std::string largest = format_shape(comparison.jobs[jobs.back()].shape);
  if (!verdict.offload_from)
    return "Offloading this op alone does not pay: at " + largest + " it takes " + local_time +
           " locally.";
  return "Offloading beats computing locally from " + format_shape(verdict.offload_from->shape) +
         " (locally " + local_time + " at " + largest + ").";
}

Verdict verdict_for(const Comparison& comparison, std::vector<size_t> jobs) {
  Verdict verdict{comparison.jobs[jobs[0]].series()};
  std::erase_if(jobs,
                [&](size_t job) { return quickest(comparison, job, device_time) == nullptr; });
  if (jobs.empty()) {
    verdict.text = "No device ran it correctly.";
    return verdict;
  }
  const size_t largest = jobs.back();
  verdict.fastest = quickest(comparison, largest, &Outcome::end_to_end);
  verdict.fastest_on_device = quickest(comparison, largest, device_time);
  const Outcome& best = verdict.fastest->outcomes[largest];
  verdict.text = "Use " + verdict.fastest->target.label + ": " +
                 (best.has_transfers() ? "" : "about ") + format_quantity(best.end_to_end(), "s") +
                 " end to end at " + format_shape(best.job.shape) + ". ";
  verdict.text +=
      "With the data already there, " + verdict.fastest_on_device->target.label + " takes " +
      format_quantity(device_time(verdict.fastest_on_device->outcomes[largest]), "s") + ". ";
  verdict.text += judge_offloading(comparison, jobs, verdict);
  return verdict;
}

}  // namespace

std::vector<std::vector<size_t>> Comparison::series() const {
  std::vector<std::vector<size_t>> all;
  for (size_t job = 0; job < jobs.size(); ++job) {
    if (job == 0 || jobs[job].series() != jobs[job - 1].series()) all.emplace_back();
    all.back().push_back(job);
  }
  return all;
}

std::vector<Verdict> verdicts_of(const Comparison& comparison) {
  std::vector<Verdict> verdicts;
  for (const std::vector<size_t>& jobs : comparison.series())
    verdicts.push_back(verdict_for(comparison, jobs));
  return verdicts;
}

std::string precision_of(gpud::DType dtype) {
  const std::string name = gpud::name_of(dtype);
  return gpud::size_of(dtype) == 2 ? name + " storage, f32 arithmetic" : name;
}

}  // namespace gpuctl
