#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace gpud::core::cpu {

/// The items of a job that no thread has taken yet.
struct Backlog {
  int64_t count = 0;
  int64_t threads = 1;
  int64_t fewest = 1, most = 1;  // to take at once
  alignas(64) std::atomic<int64_t> taken = 0;
};

/// Gives one thread the numbers of its items, in runs that shorten as the job nears its end.
/// Timing decides which those are, so no result may depend on it.
class Items {
 public:
  explicit Items(int64_t count) : end_(count) {}
  explicit Items(Backlog& backlog) : backlog_(&backlog) {}

  std::optional<int64_t> next() {
    if (next_ == end_ && (backlog_ == nullptr || !take_run())) return std::nullopt;
    return next_++;
  }

 private:
  bool take_run();

  Backlog* backlog_ = nullptr;
  int64_t next_ = 0, end_ = 0;
};

/// Its threads poll for a moment after a job, since waking them takes longer than many jobs do.
class ThreadPool {
 public:
  /// An item that costs so much is worth handing out by itself.
  static constexpr int64_t item_cost = int64_t{1} << 13;

  explicit ThreadPool(int thread_count);
  ~ThreadPool();

  /// Calls body(Items&) on one or more threads, which between them get each number below `count`.
  /// Then it throws what one of them threw. `cost` is an item's, in steps of a vectorised loop for
  /// one element; a cheap job runs on the caller alone.
  template <class Body>
  void share(int64_t count, int64_t cost, const Body& body) {
    if (is_worth_sharing(count, cost)) {
      run_job(count, cost, std::cref(body));
    } else {
      Items all(count);
      body(all);
    }
  }

  /// Ends the polling until the next job, so that OpenBLAS's threads have the cores.
  void rest() { may_poll_.store(false, std::memory_order_relaxed); }

 private:
  using Job = std::function<void(Items&)>;

  bool is_worth_sharing(int64_t count, int64_t cost) const;
  void run_job(int64_t count, int64_t cost, const Job& job);
  void help();
  void take_part();

  /// Where threads wait for a condition on atomics.
  struct Signal {
    std::mutex mutex;
    std::condition_variable changed;
    std::atomic<int> sleepers = 0;

    void notify();
  };

  template <class Condition>
  void wait(Signal& signal, const Condition& is_met);

  Backlog backlog_;
  const Job* job_ = nullptr;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;

  // A helper may join a job while the phase is odd. The caller waits only for those that did.
  alignas(64) std::atomic<uint64_t> phase_ = 0;
  std::atomic<bool> may_poll_ = false, is_stopping_ = false;
  alignas(64) std::atomic<int> joined_ = 0;
  Signal job_posted_, job_left_;

  std::vector<std::jthread> helpers_;
};

}  // namespace gpud::core::cpu
