#include "backends/cpu/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/bytes.hpp"

namespace gpud::core::cpu {
namespace {

// The costs of the least jobs that are worth sharing with threads that poll, and that sleep.
constexpr int64_t worth_sharing = int64_t{1} << 15;
constexpr int64_t worth_waking = int64_t{1} << 19;

/// The most that a run of items costs. A long one streams well, but its thread may be paused.
constexpr int64_t longest_run = int64_t{1} << 22;

constexpr std::chrono::microseconds polling_time{200};
constexpr int polls_between_yields = 128;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace

bool Items::take_run() {
  Backlog& backlog = *backlog_;
  const int64_t left = backlog.count - backlog.taken.load(std::memory_order_relaxed);
  if (left <= 0) return false;
  const int64_t length = std::clamp(left / (2 * backlog.threads), backlog.fewest, backlog.most);
  next_ = std::min(backlog.taken.fetch_add(length, std::memory_order_relaxed), backlog.count);
  end_ = std::min(next_ + length, backlog.count);
  return next_ < end_;
}

ThreadPool::ThreadPool(int thread_count) {
  backlog_.threads = thread_count;
  for (int i = 1; i < thread_count; ++i) helpers_.emplace_back([this] { help(); });
}

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  job_posted_.notify();
}

bool ThreadPool::is_worth_sharing(int64_t count, int64_t cost) const {
  if (count < 2 || helpers_.empty()) return false;
  const bool is_any_asleep = job_posted_.sleepers.load(std::memory_order_relaxed) > 0;
  return count >= divide_up(is_any_asleep ? worth_waking : worth_sharing, cost);
}

void ThreadPool::run_job(int64_t count, int64_t cost, const Job& job) {
  job_ = &job;
  backlog_.count = count;
  backlog_.fewest = divide_up(item_cost, cost);
  backlog_.most = divide_up(longest_run, cost);
  backlog_.taken.store(0, std::memory_order_relaxed);
  may_poll_.store(true, std::memory_order_relaxed);
  ++phase_;
  job_posted_.notify();
  take_part();
  ++phase_;
  wait(job_left_, [this] { return joined_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::help() {
  for (uint64_t seen = 0;;) {
    wait(job_posted_, [&] { return is_stopping_ || phase_ > seen; });
    if (is_stopping_) return;
    const uint64_t phase = phase_;
    seen = phase + phase % 2;
    if (phase % 2 == 0) continue;  // too late for that job, but another may follow soon
    ++joined_;
    if (phase_ == phase) take_part();
    if (--joined_ == 0) job_left_.notify();
  }
}

void ThreadPool::take_part() {
  try {
    Items items(backlog_);
    (*job_)(items);
  } catch (const std::exception&) {
    const std::lock_guard lock(failure_mutex_);
    failure_ = std::current_exception();
  }
}

template <class Condition>
void ThreadPool::wait(Signal& signal, const Condition& is_met) {
  const auto deadline = std::chrono::steady_clock::now() + polling_time;
  while (may_poll_.load(std::memory_order_relaxed) && std::chrono::steady_clock::now() < deadline) {
    for (int poll = 0; poll < polls_between_yields; ++poll) {
      if (is_met()) return;
      relax();
    }
    std::this_thread::yield();
  }
  std::unique_lock lock(signal.mutex);
  ++signal.sleepers;
  signal.changed.wait(lock, is_met);
  --signal.sleepers;
}

void ThreadPool::Signal::notify() {
  if (sleepers == 0) return;
  // A sleeper holds the mutex from testing its condition until it waits.
  mutex.lock();
  mutex.unlock();
  changed.notify_all();
}

}  // namespace gpud::core::cpu
