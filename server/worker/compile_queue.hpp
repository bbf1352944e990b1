#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "backends/interface/compilation.hpp"

namespace gpud::core::server {

/// Compiles kernels in order on a thread of its own, so that the device goes on serving those that
/// it has. Any thread may call it.
class CompileQueue {
 public:
  /// `rehearse` must limit its own time, since check_progress() does not count it.
  explicit CompileQueue(Compilation::Rehearse rehearse, unsigned spare_threads = 0);

  /// `on_done` is called on the queue's thread. Nothing is compiled for a `waiter` that has gone.
  /// A waiter has one place in the queue, so one that cancels and asks again holds up nobody.
  void add(std::shared_ptr<Compilation> compilation, std::weak_ptr<void> waiter,
           std::function<void()> on_done);

  /// For the spare threads, which take those that somebody still holds. Whoever comes to need one
  /// still calls add(), so a compiler that hangs is noticed.
  void add_early(const std::vector<std::weak_ptr<Compilation>>& compilations);

  /// False if it has been at the same kernel since the last call.
  bool check_progress();

 private:
  struct Entry {
    std::shared_ptr<Compilation> compilation;
    std::weak_ptr<void> waiter;
    std::function<void()> on_done;
  };

  void serve(const std::stop_token& stop);
  void serve_early(const std::stop_token& stop);

  template <class Item>
  std::optional<Item> wait_for(std::deque<Item>& items, const std::stop_token& stop);

  Compilation::Rehearse rehearse_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Entry> entries_;
  std::deque<std::weak_ptr<Compilation>> early_;
  std::atomic<bool> is_compiling_ = false;
  std::atomic<bool> has_moved_ = false;  // since check_progress()

  // These are last, so that they end first.
  std::jthread thread_;
  std::vector<std::jthread> spare_threads_;
};

}  // namespace gpud::core::server
