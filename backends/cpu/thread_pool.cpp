#include "backends/cpu/thread_pool.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"

namespace gpud::core::cpu {
namespace {

/// Enough work to be worth waking a thread for.
constexpr int64_t range_cost = int64_t{1} << 17;

}  // namespace

ThreadPool::ThreadPool(int thread_count) {
  for (int i = 1; i < thread_count; ++i) helpers_.emplace_back([this] { help(); });
}

ThreadPool::~ThreadPool() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  job_posted_.notify_all();
}

void ThreadPool::for_ranges(int64_t count, int64_t cost, const Body& body) {
  const int64_t range_size = divide_up(range_cost, cost);
  if (count <= range_size) {
    body(0, count);
    return;
  }
  std::unique_lock lock(mutex_);
  body_ = &body;
  count_ = count;
  range_size_ = range_size;
  next_ = 0;
  helping_ = helpers_.size();
  ++job_number_;
  lock.unlock();
  job_posted_.notify_all();

  take_ranges();
  lock.lock();
  job_done_.wait(lock, [this] { return helping_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::help() {
  std::unique_lock lock(mutex_);
  for (uint64_t done = 0;; ++done) {
    job_posted_.wait(lock, [&] { return stopping_ || job_number_ > done; });
    if (stopping_) return;
    lock.unlock();
    take_ranges();
    lock.lock();
    if (--helping_ == 0) job_done_.notify_one();
  }
}

void ThreadPool::take_ranges() {
  for (int64_t begin = next_.fetch_add(range_size_); begin < count_;
       begin = next_.fetch_add(range_size_)) {
    try {
      (*body_)(begin, std::min(begin + range_size_, count_));
    } catch (const std::exception&) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
  }
}

}  // namespace gpud::core::cpu
