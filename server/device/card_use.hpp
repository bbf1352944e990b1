#pragma once

// A daemon's processes share a note of when each card last worked for a client. Those in the
// background read it to keep out of the way. One card may be several devices, one for each API.

#include <array>
#include <atomic>
#include <chrono>
#include <memory>

#include "backends/interface/backend.hpp"
#include "base/os/handover.hpp"

namespace gpud::core::server {

class CardUse {
 public:
  using Clock = std::chrono::steady_clock;

  /// A client that is between two steps of a job is quiet for less.
  static constexpr std::chrono::seconds quiet_time{2};

  /// The supervisor makes it, and every child inherits it.
  static Descriptor make_file();

  CardUse(int file, const Hardware& card);

  /// Any thread may call these.
  void note();
  bool was_used_since(Clock::time_point start) const;
  bool is_quiet() const { return !was_used_since(Clock::now() - quiet_time); }

 private:
  /// By a hash of the PCI address. Two cards that share a slot are taken for one.
  using Slots = std::array<std::atomic<Clock::rep>, 256>;

  /// For a device with no address, which may be any card.
  static constexpr size_t unknown = 0;

  std::shared_ptr<Slots> slots_;
  size_t own_ = unknown;
};

}  // namespace gpud::core::server
