#pragma once

// How the host program ends a wait early; gpud_set_interrupt_check gives the contract.

#include <chrono>
#include <exception>

namespace gpud::core {

/// Not an Error: it says nothing about the request or the session, and never crosses the wire.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the wait was interrupted"; }
};

using InterruptCheck = int (*)();

/// No wait may block for longer than this between checks.
constexpr std::chrono::milliseconds interrupt_check_interval{100};

/// For this thread. Returns the one that it had.
InterruptCheck exchange_interrupt_check(InterruptCheck check);

/// Throws Interrupted if this thread's check says so. The check may be slow, so it is asked once
/// in an interval however often this is called.
void check_for_interruption();

}  // namespace gpud::core
