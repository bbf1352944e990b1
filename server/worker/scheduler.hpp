#pragma once

#include <condition_variable>
#include <thread>

#include "server/io/event_loop.hpp"
#include "server/worker/compile_queue.hpp"
#include "server/worker/session.hpp"

namespace gpud::core::server {

/// Gives sessions turns on the device. While the device is free, quick work runs at once on the
/// network thread, because handing it over and back would cost more than the work. Anything longer
/// goes to the executor thread, which then has the device until no session has work. A session
/// that needs a new kernel gets no turn until the compiling thread has made it. A user's kernel may
/// never end, so where there are any, the network thread takes no turn.
///
/// Every method and event belongs to the network thread.
class Scheduler {
 public:
  struct Events {
    std::function<void(Session&)> after_turn;

    /// No turn follows.
    std::function<void(const Error&)> on_device_lost;
    std::function<bool()> has_one_session;

    /// As a turn starts, and as work ends. It alone is called on any thread.
    std::function<void()> on_device_used;
  };

  Scheduler(EventLoop& loop, const Workbench& bench, Compilation::Rehearse rehearse, Events events);

  /// Waits for the turn and the compilation in progress.
  ~Scheduler();

  /// The session may have something to do.
  void wake(const std::shared_ptr<Session>& session);

  void trim_pool();

  /// Call about once a second. Trims the pool when the device has been idle since the last call.
  /// False unless the executor and the compiler have each moved on, or been idle, since it was
  /// last true.
  bool check_progress();

  /// The share of the time since the last call that the device had work.
  double take_load();

  /// The pool's figure. While the executor has the device, it is as of soon after the last call.
  uint64_t free_memory();

 private:
  using Clock = std::chrono::steady_clock;

  bool check_executor();
  void give_device_to_executor();
  void enqueue(const std::shared_ptr<Session>& session);
  void execute();

  /// Takes one step, with the mutex released meanwhile.
  void step(std::unique_lock<std::mutex>& lock);

  bool give_turn(const std::shared_ptr<Session>& session, Turn turn);
  void lose_device(const std::exception& cause);

  EventLoop& loop_;
  const Workbench& bench_;
  Events events_;

  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::deque<std::shared_ptr<Session>> ready_;
  bool executor_has_device_ = false;
  bool device_is_busy_ = false;
  bool has_one_session_ = false;  // as of the last wake()
  bool trim_wanted_ = false;
  bool free_memory_wanted_ = false;
  uint64_t free_memory_ = 0;
  bool stopped_ = false;
  Clock::duration busy_time_{};
  Clock::time_point busy_since_;  // while the executor has the device
  Clock::time_point load_taken_ = Clock::now();
  uint64_t steps_ = 0;
  uint64_t steps_at_check_ = 0;
  uint64_t steps_at_trim_ = 0;
  bool executor_has_moved_ = false;

  CompileQueue compiler_;
  std::jthread executor_;
};

}  // namespace gpud::core::server
