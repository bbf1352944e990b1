#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/os/interruption.hpp"

namespace gpud::core::client {

/// Lets one call at a time use a session. Waiting for it can be interrupted. The host program's
/// interrupt check runs inside a call, so a call from there is refused: it would wait for itself.
class CallMutex {
 public:
  bool is_mine() const {
    return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }

  void lock() {
    if (is_mine())
      fail(ErrorKind::invalid, "this thread is in the middle of a call on the session");
    if (!mutex_.try_lock()) {
      // GCC 12's ThreadSanitizer does not see a lock that is timed by the steady clock.
      while (!mutex_.try_lock_until(std::chrono::system_clock::now() + interrupt_check_interval))
        check_for_interruption();
    }
    holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }

  void unlock() {
    holder_.store(std::thread::id(), std::memory_order_relaxed);
    mutex_.unlock();
  }

 private:
  std::timed_mutex mutex_;
  std::atomic<std::thread::id> holder_{};  // a thread only asks whether it wrote this itself
};

}  // namespace gpud::core::client
