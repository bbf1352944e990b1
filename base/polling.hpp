#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace gpud::core {

/// A little longer than a nearby peer takes to answer.
constexpr std::chrono::microseconds brief_patience{100};

/// Lets another thread have this core, since the peer may be waiting for it. False if that is
/// unwise: a busy program keeps the core for a whole time slice, whereas a thread that has slept
/// gets it back at once. After such a loss, this thread does not yield for a while.
inline bool try_yielding() {
  using std::chrono::steady_clock;
  constexpr std::chrono::milliseconds time_slice(2);
  constexpr int rest_for_each_loss = 20;
  thread_local steady_clock::time_point rests_until;
  const steady_clock::time_point start = steady_clock::now();
  if (start < rests_until) return false;
  std::this_thread::yield();
  const steady_clock::duration lost = steady_clock::now() - start;
  if (lost > time_slice)
    rests_until =
        start + rest_for_each_loss * std::min<steady_clock::duration>(lost, 5 * time_slice);
  return true;
}

/// Asks `is_ready` until it holds, or `patience` is over. A thread that slept instead would take
/// tens of microseconds to wake.
template <class Condition>
bool poll_briefly(const Condition& is_ready, std::chrono::microseconds patience = brief_patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_ready()) {
    if (std::chrono::steady_clock::now() > deadline || !try_yielding()) return false;
  }
  return true;
}

}  // namespace gpud::core
