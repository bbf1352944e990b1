#include <algorithm>
#include <functional>
#include <ranges>

#include "compare/comparison.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

/// Of those that got the job right; null if none did. This machine's CPU is what the others are
/// weighed against, so it counts only if no other did.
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
    const auto rank = [&](const Contender& one) {
      return std::pair(one.target.is_local_cpu(), std::invoke(time, one.outcomes[job]));
    };
    if (!best || rank(contender) < rank(*best)) best = &contender;
  }
  return best;
}

double device_time(const Outcome& outcome) {
  return outcome.timings.device.median;
}

/// The smallest job from which the contender beats computing locally, wherever both are known.
const Job* crossover(const Comparison& comparison, const std::vector<size_t>& jobs,
                     const Contender& contender) {
  const Job* from = nullptr;
  for (const size_t job : std::views::reverse(jobs)) {
    const Outcome& outcome = contender.outcomes[job];
    const double local = comparison.local[job].seconds;
    if (!outcome.is_measured() || local == 0) continue;
    if (outcome.end_to_end() >= local) break;
    from = &comparison.jobs[job];
  }
  return from;
}

std::string rough_time(double seconds, bool is_rough) {
  return (is_rough ? "about " : "") + format_quantity(seconds, "s");
}

std::string verdict_text(const Verdict& verdict, size_t job, const LocalTime& local) {
  const Outcome& best = verdict.fastest->outcomes[job];
  const std::string& label = verdict.fastest->target.label;
  const std::string at = " At " + format_shape(best.job.shape) + ' ';
  const std::string locally = rough_time(local.seconds, local.is_scaled) + " locally";
  if (verdict.fastest->target.is_local_cpu())
    return "Compute locally: no other device ran it." + at + "it takes " + locally + '.';

  std::string text = "Compute locally: offloading this op alone does not pay.";
  if (local.seconds == 0) text = "Use " + label + ". There is no local time to weigh it against.";
  if (verdict.offload_from)
    text = "Use " + label + ", which beats computing locally from " +
           format_shape(verdict.offload_from->shape) + '.';
  text +=
      at + label + " takes " + rough_time(best.end_to_end(), !best.has_transfers()) + " end to end";
  if (local.seconds > 0) text += ", against " + locally;
  return text + ". With the data already there, " + verdict.fastest_on_device->target.label +
         " takes " + format_quantity(device_time(verdict.fastest_on_device->outcomes[job]), "s") +
         '.';
}

Verdict verdict_for(const Comparison& comparison, std::vector<size_t> jobs) {
  Verdict verdict{.series = comparison.jobs[jobs[0]].series(),
                  .text = "No device ran it correctly."};
  const auto fastest_at = [&](size_t job) {
    return quickest(comparison, job, &Outcome::end_to_end);
  };
  const auto was_offloaded = [&](size_t job) { return !fastest_at(job)->target.is_local_cpu(); };
  std::erase_if(jobs, std::not_fn(fastest_at));
  if (std::ranges::any_of(jobs, was_offloaded)) std::erase_if(jobs, std::not_fn(was_offloaded));
  if (jobs.empty()) return verdict;

  const size_t largest = jobs.back();
  verdict.fastest = fastest_at(largest);
  verdict.fastest_on_device = quickest(comparison, largest, device_time);
  if (was_offloaded(largest)) verdict.offload_from = crossover(comparison, jobs, *verdict.fastest);
  verdict.text = verdict_text(verdict, largest, comparison.local[largest]);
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
