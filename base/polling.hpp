#pragma once

#include <chrono>
#include <thread>

namespace gpud::core {

/// A little longer than a nearby peer takes to answer.
constexpr std::chrono::microseconds brief_patience{100};

/// Asks `is_ready` until it holds, or `patience` is over. A thread that slept instead would take
/// tens of microseconds to wake.
template <class Condition>
bool poll_briefly(const Condition& is_ready, std::chrono::microseconds patience = brief_patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();  // the peer may be waiting for this core
  }
  return true;
}

}  // namespace gpud::core
