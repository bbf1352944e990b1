#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "support/sockets.hpp"

namespace gpud::test {

/// A bad network in front of a loopback port. It carries the newest connection.
class Proxy {
 public:
  /// Each connection is cut once it has carried `budget()` bytes, in both directions together.
  explicit Proxy(uint16_t target, std::function<size_t()> budget = [] { return SIZE_MAX; });

  std::string address() const { return listener_.address(); }

  /// The connection that there is carries nothing more, and neither end is told.
  void stall() { is_stalled_ = true; }

  /// Until the next cut, what the client sends is lost.
  void lose_uplink() { loses_uplink_ = true; }

  /// While it is down, every connection is cut at once.
  void set_down(bool is_down) { is_down_ = is_down; }

  int cuts() const { return cuts_; }
  size_t carried() const { return carried_; }

 private:
  void run(const std::stop_token& stop);

  uint16_t target_;
  std::function<size_t()> budget_;
  Listener listener_;
  std::atomic<bool> is_stalled_{false};
  std::atomic<bool> loses_uplink_{false};
  std::atomic<bool> is_down_{false};
  std::atomic<int> cuts_{0};
  std::atomic<size_t> carried_{0};
  std::jthread thread_;
};

}  // namespace gpud::test
