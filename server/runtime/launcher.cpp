#include "server/runtime/launcher.hpp"

#include <cmath>

namespace gpud::core::server {

void Launcher::start(std::vector<BoundTask>& zeroing, BoundPlan* plan, bool will_repeat) {
  is_zeroing_ = !zeroing.empty();
  for (BoundTask& task : zeroing) slices_.add(std::move(task));
  zeroing.clear();
  plan_ = plan;
  will_repeat_ = will_repeat;
  leg_ = next_ = 0;
  has_begun_leg_ = false;
}

Progress Launcher::advance(Turn& turn) {
  if (is_zeroing_) {
    if (const Progress progress = run_slices(turn); progress != Progress::done) return progress;
    is_zeroing_ = false;
  }
  while (plan_ != nullptr && leg_ < plan_->legs.size()) {
    Leg& leg = plan_->legs[leg_];
    watcher_.on_launching(next_);
    end_of_attempt_ = leg.first + leg.count;
    std::optional<Progress> progress = has_begun_leg_ ? std::nullopt : run_recorded(leg, turn);
    if (!progress) {
      if (!std::exchange(has_begun_leg_, true)) ++leg.misses;
      end_of_attempt_ = next_ + 1;
      const BoundTask& task = plan_->tasks()[next_];
      if (leg.seconds == 0 && slices_.is_empty()) slices_.add(task);
      progress = leg.seconds == 0 ? run_slices(turn) : launch(task, plan_->seconds_of(next_), turn);
    }
    if (*progress == Progress::blocked) foresight.look(device_, *plan_, next_);
    if (*progress != Progress::done) return *progress;
    if (will_repeat_ && !turn.is_quick() && end_of_attempt_ == leg.first + leg.count)
      record_for_next_run(leg);
    move_to(end_of_attempt_);
  }
  foresight.clear();
  plan_ = nullptr;
  return Progress::done;
}

Launcher::Range Launcher::skip_failed() {
  if (is_zeroing_) return skip_rest();
  const Range failed{next_, end_of_attempt_};
  slices_.clear();
  kernel_wait.end();
  move_to(failed.end);
  return failed;
}

Launcher::Range Launcher::skip_rest() {
  const Range rest{next_, plan_ != nullptr ? plan_->tasks().size() : next_};
  slices_.clear();
  kernel_wait.end();
  foresight.clear();
  plan_ = nullptr;
  is_zeroing_ = false;
  return rest;
}

void Launcher::move_to(size_t launch) {
  next_ = launch;
  const Leg& leg = plan_->legs[leg_];
  if (next_ < leg.first + leg.count) return;
  ++leg_;
  has_begun_leg_ = false;
}

Progress Launcher::run_slices(Turn& turn) {
  for (; !slices_.is_empty(); slices_.pop()) {
    const Slices::Slice& slice = slices_.front();
    const Progress progress = launch(slice.bound, slice.seconds, turn);
    if (progress != Progress::done) return progress;
  }
  return Progress::done;
}

std::optional<Progress> Launcher::run_recorded(Leg& leg, Turn& turn) {
  // Long launches keep the device busy one by one, and then others can come between them.
  const bool has_long_launches = leg.seconds > Turn::quick_seconds * static_cast<double>(leg.count);
  if (leg.count == 1 || (has_long_launches && turn.is_shared())) return std::nullopt;
  if (!turn.has_room_for(leg.seconds)) return Progress::out_of_time;
  const auto tasks = plan_->tasks().subspan(leg.first, leg.count);
  const auto is_prepared = [&](const BoundTask& bound) { return device_.is_prepared(bound.task); };
  if (is_timing && !watcher_.is_profiling()) {
    if (!std::ranges::all_of(tasks, is_prepared)) return std::nullopt;
    turn.admit(leg.seconds);
    launches += leg.count;
    device_seconds += device_.time_all(tasks);
    return Progress::done;
  }
  Sequence* sequence = recordings_.find(*plan_, leg);
  if (sequence == nullptr && recordings_.is_worth_making(*plan_, leg)) {
    if (!turn.has_room_for(HUGE_VAL)) return Progress::out_of_time;
    sequence = recordings_.make(*plan_, leg);
    leg.misses += sequence != nullptr ? 1 : 0;
  }
  if (sequence == nullptr) return std::nullopt;

  turn.admit(leg.seconds);
  launches += leg.count;
  if (watcher_.is_profiling()) {
    for (size_t i = 0; const double seconds : device_.time_each(tasks)) {
      watcher_.on_timed(leg.first + i, tasks[i], seconds, true);
      device_seconds += is_timing ? seconds : 0;
      ++i;
    }
  } else {
    sequence->run();
  }
  return Progress::done;
}

void Launcher::record_for_next_run(Leg& leg) {
  if (leg.recordings.empty() && recordings_.is_worth_making(*plan_, leg))
    recordings_.make(*plan_, leg);
}

Progress Launcher::launch(const BoundTask& bound, double seconds, Turn& turn) {
  const bool is_prepared = device_.is_prepared(bound.task);
  if (!is_prepared && kernel_wait.must_wait_for(device_.compilation_for(bound.task)))
    return Progress::blocked;
  if (!turn.admit(is_prepared ? seconds : HUGE_VAL)) return Progress::out_of_time;
  ++launches;
  const auto run = [&] { device_.run(bound.task, bound.memory); };
  if (!is_timing && !watcher_.is_profiling()) {
    run();
  } else {
    // A first launch loads its kernel, which only the host's clock sees.
    const double taken =
        is_prepared ? device_.time_each({&bound, 1})[0] : device_.time_on_host(run);
    if (is_timing) (is_prepared ? device_seconds : compile_seconds) += taken;
    if (watcher_.is_profiling())
      watcher_.on_timed(is_zeroing_ ? std::nullopt : std::optional(next_), bound, taken, false);
  }
  const double compiling = kernel_wait.end();
  compile_seconds += is_timing ? compiling : 0;
  return Progress::done;
}

}  // namespace gpud::core::server
