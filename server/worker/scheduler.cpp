#include "server/worker/scheduler.hpp"

#include "server/device/spare_compilers.hpp"

namespace gpud::core::server {

Scheduler::Scheduler(EventLoop& loop, const Workbench& bench, Compilation::Rehearse rehearse,
                     Events events)
    : loop_(loop),
      bench_(bench),
      events_(std::move(events)),
      compiler_(std::move(rehearse), spare_compilers(bench.info)),
      executor_([this] { execute(); }) {}

Scheduler::~Scheduler() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  work_posted_.notify_one();
}

void Scheduler::wake(const std::shared_ptr<Session>& session) {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  has_one_session_ = events_.has_one_session();
  if (executor_has_device_ || bench_.runs_user_kernels) {
    loop_.set_polling(false);  // the executor may need this core
    enqueue(session);
    return;
  }
  ++steps_;
  const Clock::time_point start = Clock::now();
  try {
    if (give_turn(session, Turn::quick(has_one_session_))) enqueue(session);
  } catch (const std::exception& exception) {
    lose_device(exception);
  }
  busy_time_ += Clock::now() - start;
  loop_.set_polling(!executor_has_device_);
  lock.unlock();
  events_.after_turn(*session);
}

void Scheduler::trim_pool() {
  const std::lock_guard lock(mutex_);
  trim_wanted_ = true;
  give_device_to_executor();
}

bool Scheduler::check_progress() {
  if (check_executor()) executor_has_moved_ = true;
  if (!executor_has_moved_ || !compiler_.check_progress()) return false;
  executor_has_moved_ = false;
  return true;
}

bool Scheduler::check_executor() {
  std::unique_lock lock(mutex_);
  if (std::exchange(steps_at_check_, steps_) != steps_) return true;
  if (executor_has_device_) return false;
  if (steps_at_trim_ != steps_) {
    lock.unlock();
    trim_pool();
  }
  return true;
}

double Scheduler::take_load() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (executor_has_device_) busy_time_ += now - std::exchange(busy_since_, now);
  const Seconds busy = std::exchange(busy_time_, {});
  return std::min(1.0,
                  busy / (now - std::exchange(load_taken_, now) + std::chrono::microseconds(1)));
}

uint64_t Scheduler::free_memory() {
  const std::lock_guard lock(mutex_);
  free_memory_wanted_ = executor_has_device_;
  if (!executor_has_device_ && !stopped_) free_memory_ = bench_.pool.free_memory();
  return free_memory_;
}

void Scheduler::give_device_to_executor() {
  if (!std::exchange(executor_has_device_, true)) busy_since_ = Clock::now();
  work_posted_.notify_one();
}

void Scheduler::enqueue(const std::shared_ptr<Session>& session) {
  if (std::ranges::find(ready_, session) == ready_.end()) ready_.push_back(session);
  give_device_to_executor();
}

void Scheduler::execute() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_posted_.wait(lock, [this] { return stopped_ || executor_has_device_; });
    if (stopped_) return;
    try {
      step(lock);
    } catch (const std::exception& exception) {
      if (!lock) lock.lock();
      lose_device(exception);
    }
  }
}

void Scheduler::step(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(trim_wanted_, false)) {
    lock.unlock();
    bench_.pool.trim();
    lock.lock();
    steps_at_trim_ = steps_;
  } else if (std::exchange(free_memory_wanted_, false)) {
    lock.unlock();
    const uint64_t bytes = bench_.pool.free_memory();
    lock.lock();
    free_memory_ = bytes;
  } else if (!ready_.empty()) {
    const std::shared_ptr<Session> session = std::move(ready_.front());
    ready_.pop_front();
    const Turn turn = Turn::full(has_one_session_);
    lock.unlock();
    const bool has_more = give_turn(session, turn);
    loop_.post([this, session] { events_.after_turn(*session); });
    lock.lock();
    if (has_more) enqueue(session);
    device_is_busy_ = true;
    ++steps_;
  } else if (std::exchange(device_is_busy_, false)) {
    // The network thread must never find itself waiting behind long work.
    lock.unlock();
    bench_.device.finish();
    events_.on_device_used();
    lock.lock();
  } else {
    executor_has_device_ = false;
    busy_time_ += Clock::now() - busy_since_;
  }
}

bool Scheduler::give_turn(const std::shared_ptr<Session>& session, Turn turn) {
  events_.on_device_used();
  const bool has_more = session->take_turn(turn);
  if (std::shared_ptr<Compilation> compilation = session->take_new_compilation()) {
    const auto wake_waiter = [this, waiter = std::weak_ptr(session)] {
      if (const std::shared_ptr<Session> waiting = waiter.lock()) wake(waiting);
    };
    compiler_.add(std::move(compilation), session,
                  [this, wake_waiter] { loop_.post(wake_waiter); });
  }
  compiler_.add_early(session->take_foreseen_compilations());
  if (turn.left_work_queued()) bench_.device.pace();
  return has_more;
}

void Scheduler::lose_device(const std::exception& cause) {
  stopped_ = true;
  loop_.post([this, error = to_error(cause)] { events_.on_device_lost(error); });
}

}  // namespace gpud::core::server
