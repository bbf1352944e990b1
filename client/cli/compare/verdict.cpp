#include <ranges>

#include "compare/ranking.hpp"
#include "reference/blocks.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

/// The smallest job from which the contender beats computing locally, wherever both are known.
const Job* crossover(const Comparison& comparison, const std::vector<size_t>& jobs,
                     const Contender& contender) {
  const Job* from = nullptr;
  for (const size_t job : std::views::reverse(jobs)) {
    const Outcome& outcome = contender.outcomes[job];
    const double local = comparison.local[job].seconds;
    if (!outcome.is_measured() || local == 0) continue;
    if (!beats_computing_locally(outcome, local)) break;
    from = &comparison.jobs[job];
  }
  return from;
}

std::string rough_time(double seconds, bool is_rough) {
  return (is_rough ? "about " : "") + format_quantity(seconds, "s");
}

/// For when offloading to the fastest does not pay. Another may, at a size that it alone reached.
std::string advice_to_stay(const Comparison& comparison, const std::vector<size_t>& jobs) {
  for (const Contender* other : candidates_for(comparison, jobs)) {
    if (const Job* from = crossover(comparison, jobs, *other)) {
      return "Compute locally below " + format_shape(from->shape) + ", the size from which " +
             other->target.label + " beats that.";
    }
  }
  return "Compute locally: no gain was measured from offloading this op alone.";
}

std::string advice_to_offload(const Verdict& verdict) {
  std::vector<std::string> labels;
  for (const Contender* one : verdict.fastest) labels.push_back(one->target.label);
  const bool is_tie = labels.size() > 1;
  const std::string use =
      "Use " + join(labels, " or ") + (is_tie ? ": no difference between them was measured" : "");
  if (!verdict.offload_from) return use + ". There is no local time to weigh it against.";
  return use + (is_tie ? ". " + labels[0] : ", which") + " beats computing locally from " +
         format_shape(verdict.offload_from->shape) + '.';
}

std::string verdict_text(const Comparison& comparison, const std::vector<size_t>& jobs,
                         const Verdict& verdict, size_t job) {
  const LocalTime& local = comparison.local[job];
  const Contender& fastest = *verdict.fastest[0];
  const Contender& on_device = *verdict.fastest_on_device[0];
  const Outcome& best = fastest.outcomes[job];
  const std::string at = " At " + format_shape(best.job.shape) + ' ';
  const std::string locally = rough_time(local.seconds, local.is_scaled) + " locally";
  if (fastest.target.is_local_cpu())
    return "Compute locally: no other device ran it." + at + "it takes " + locally + '.';

  const bool stays = local.seconds > 0 && !verdict.offload_from;
  std::string text = stays ? advice_to_stay(comparison, jobs) : advice_to_offload(verdict);
  text += at + fastest.target.label + " takes " +
          rough_time(best.end_to_end(), !best.has_transfers()) + " end to end";
  if (local.seconds > 0) text += ", against " + locally;
  return text + ". With the data already there, " + on_device.target.label + " takes " +
         format_quantity(on_device.outcomes[job].timings.device.median, "s") + '.';
}

Verdict verdict_for(const Comparison& comparison, const std::vector<size_t>& jobs) {
  const std::string series = comparison.jobs[jobs[0]].series();
  const Contenders candidates = candidates_for(comparison, jobs);
  if (candidates.empty()) return {.series = series, .text = "No device ran it correctly."};
  const std::optional<Ranking> ranking = rank(candidates, jobs);
  if (!ranking)
    return {.series = series, .text = "No size ran on all the devices, so they are not ranked."};

  Verdict verdict{series, ranking->leaders, ranking->leaders_on_device};
  if (!verdict.fastest[0]->target.is_local_cpu())
    verdict.offload_from = crossover(comparison, jobs, *verdict.fastest[0]);
  verdict.deciding_job = ranking->job;
  verdict.text = verdict_text(comparison, jobs, verdict, ranking->job);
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
  if (gpud::reference::has_blocks(dtype)) return name + " weights, f32 arithmetic";
  return gpud::size_of(dtype) == 2 ? name + " storage, f32 arithmetic" : name;
}

}  // namespace gpuctl
