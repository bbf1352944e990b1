#include "server/runtime/bound_plan.hpp"

#include <cmath>
#include <numeric>

#include "server/runtime/slices.hpp"

namespace gpud::core::server {
namespace {

/// A leg is not interrupted, so other sessions may wait this long for it.
constexpr double leg_seconds = 2e-3;

/// Visits the task, and then its siblings.
template <class AnyTask, class Visitor>
void for_each_member(AnyTask& task, const Visitor& visit) {
  visit(task);
  std::ranges::for_each(task.siblings, visit);
}

}  // namespace

BoundPlan::BoundPlan(Plan plan)
    : seconds_(plan.launches.size()),
      stamps_(plan.launches.size()),
      views_(plan.layouts.size()),
      is_new_view_(plan.layouts.size(), true) {
  tasks_.reserve(plan.launches.size());
  for (Plan::Launch& launch : plan.launches)
    tasks_.push_back({std::exchange(launch.task, {}), {}, launch.waits});
  plan_ = std::make_shared<const Plan>(std::move(plan));
}

bool BoundPlan::take_numbers(const Words& numbers) {
  if (numbers_ == numbers) return true;
  if (!plan_->worksheet->work_through(numbers, tried_)) return false;
  numbers_ = numbers;
  std::swap(answers_, tried_);
  has_new_numbers_ = true;
  for (size_t i = 0; i < views_.size(); ++i) {
    const View view = answers_.of(plan_->layouts[i]);
    if (view == views_[i]) continue;
    views_[i] = view;
    is_new_view_[i] = true;
  }
  return true;
}

void BoundPlan::take_areas(std::span<const Area> areas, const Limits& limits) {
  if (is_up_to_date_ && !has_new_numbers_ && std::ranges::equal(areas, areas_)) return;
  is_up_to_date_ = false;
  areas_.resize(areas.size());
  is_new_area_.resize(areas.size());
  for (size_t i = 0; i < areas.size(); ++i) {
    if (std::exchange(areas_[i], areas[i]) != areas[i]) is_new_area_[i] = true;
  }

  ++stamp_;
  for (size_t launch = 0; launch < tasks_.size(); ++launch) {
    if (!has_changed(launch)) continue;
    bind(launch);
    stamps_[launch] = stamp_;
    // Other memory moves a task by whole multiples of binding_alignment, which costs the same.
    if (has_new_numbers_) seconds_[launch] = seconds_if_whole(tasks_[launch].task, limits);
  }
  has_new_numbers_ = false;
  is_new_view_.assign(views_.size(), false);
  is_new_area_.assign(areas.size(), false);
  if (!update_legs()) divide_into_legs();
  is_up_to_date_ = true;
}

double BoundPlan::seconds() const {
  double total = 0;
  for (const Leg& leg : legs) total += leg.seconds > 0 ? leg.seconds : HUGE_VAL;
  return total;
}

bool BoundPlan::has_changed(size_t launch) const {
  const Plan::Launch& planned = plan_->launches[launch];
  bool has_changed = std::ranges::any_of(planned.operands, [&](const Plan::Tensor& tensor) {
    return is_new_view_[tensor.layout] ||
           (tensor.storage != no_storage && is_new_area_[plan_->homes[tensor.storage].area]);
  });
  auto constant = planned.constants.begin();
  for_each_member(tasks_[launch].task, [&](const Task& task) {
    for (const uint64_t bits : task.constants) has_changed |= bits != value_of(*constant++);
  });
  return has_changed;
}

void BoundPlan::bind(size_t launch) {
  const Plan::Launch& planned = plan_->launches[launch];
  std::vector<Memory*>& memory = tasks_[launch].memory;
  memory.clear();
  auto tensor = planned.operands.begin();
  auto constant = planned.constants.begin();
  for_each_member(tasks_[launch].task, [&](Task& task) {
    for (uint64_t& bits : task.constants) bits = value_of(*constant++);
    for (View& view : task.operands) {
      const auto [storage, layout, is_output] = *tensor++;
      view = views_[layout];
      if (storage == no_storage) continue;
      const Plan::Home home = plan_->homes[storage];
      view.offset += areas_[home.area].offset + home.offset;
      memory.push_back(areas_[home.area].memory);
    }
  });
}

/// False if they no longer suit the tasks. Keeping them keeps their recordings.
bool BoundPlan::update_legs() {
  for (Leg& leg : legs) {
    const auto seconds = std::span(seconds_).subspan(leg.first, leg.count);
    const auto [least, most] = std::ranges::minmax(seconds);
    leg.seconds = std::accumulate(seconds.begin(), seconds.end(), 0.0);
    leg.stamp = std::ranges::max(std::span(stamps_).subspan(leg.first, leg.count));
    if (leg.count > 1 && (least == 0 || leg.seconds - most > 4 * leg_seconds)) return false;
  }
  return !legs.empty();
}

void BoundPlan::divide_into_legs() {
  legs.clear();
  double seconds_left = std::accumulate(seconds_.begin(), seconds_.end(), 0.0);
  for (size_t launch = 0; launch < tasks_.size(); seconds_left -= seconds_[launch++]) {
    const bool is_full =
        !legs.empty() && legs.back().seconds >= leg_seconds && seconds_left >= leg_seconds;
    if (legs.empty() || is_full || legs.back().seconds == 0 || seconds_[launch] == 0) {
      legs.push_back({.first = launch, .stamp = stamp_});
    }
    ++legs.back().count;
    legs.back().seconds += seconds_[launch];
  }
}

}  // namespace gpud::core::server
