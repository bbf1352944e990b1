#pragma once

// How long the supervisor waits for a worker.

#include "server/io/link.hpp"
#include "server/process/settings.hpp"

namespace gpud::core::server {

/// A driver that other programs keep busy takes several seconds to let a process go.
constexpr Seconds time_to_exit = 2 * linger_time + std::chrono::seconds(6);

/// As Timer::start, but it starts afresh if this process was paused, as the worker likely was too.
inline void start_deadline(Timer& timer, Seconds time, Callback on_missed) {
  using Clock = std::chrono::steady_clock;
  timer.start(time, [&timer, time, since = Clock::now(), on_missed = std::move(on_missed)] {
    if (Clock::now() - since > time + heartbeat_interval / 2.0) {
      start_deadline(timer, time, on_missed);
    } else {
      on_missed();
    }
  });
}

}  // namespace gpud::core::server
