#include "server/runtime/recordings.hpp"

#include <bit>

namespace gpud::core::server {
namespace {

/// Fewer are launched as quickly one by one.
constexpr size_t least_launches = 3;

/// A client that takes turns between a few buffers finds a recording for each.
constexpr size_t most_for_one_leg = 4;

}  // namespace

Sequence* Recordings::find(const BoundPlan& plan, Leg& leg) {
  for (auto number = leg.recordings.begin(); number != leg.recordings.end(); ++number) {
    Recording* recording = recordings_.find(*number);
    if (recording == nullptr || !bring_up_to_date(*recording, plan, leg)) continue;
    std::rotate(leg.recordings.begin(), number, number + 1);
    leg.misses = 1;
    return recording->sequence.get();
  }
  return nullptr;
}

bool Recordings::is_worth_making(const BoundPlan& plan, const Leg& leg) const {
  const auto is_prepared = [&](const BoundTask& bound) { return device_.is_prepared(bound.task); };
  return leg.count >= least_launches && std::has_single_bit(leg.misses) &&
         std::ranges::all_of(plan.tasks().subspan(leg.first, leg.count), is_prepared);
}

Sequence* Recordings::make(const BoundPlan& plan, Leg& leg) {
  Recording recording{.stamp = leg.stamp};
  try {
    recording.sequence = device_.record(plan.tasks().subspan(leg.first, leg.count));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    return nullptr;
  }
  for (size_t i = 0; i < leg.count; ++i) recording.stamps.push_back(plan.stamp_of(leg.first + i));
  if (leg.recordings.size() == most_for_one_leg) {
    recordings_.erase(leg.recordings.back());
    leg.recordings.pop_back();
  }
  leg.recordings.insert(leg.recordings.begin(), ++made_);
  return recordings_.insert(made_, std::move(recording)).sequence.get();
}

bool Recordings::bring_up_to_date(Recording& recording, const BoundPlan& plan, const Leg& leg) {
  if (recording.stamp == leg.stamp) return true;
  for (size_t i = 0; i < leg.count; ++i) {
    const uint64_t stamp = plan.stamp_of(leg.first + i);
    if (recording.stamps[i] == stamp) continue;
    if (!recording.sequence->rebind(i, plan.tasks()[leg.first + i])) return false;
    recording.stamps[i] = stamp;
  }
  recording.stamp = leg.stamp;
  return true;
}

}  // namespace gpud::core::server
