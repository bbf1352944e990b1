#include "base/os/interruption.hpp"

#include <utility>

namespace gpud::core {
namespace {

thread_local InterruptCheck current_check = nullptr;
thread_local std::chrono::steady_clock::time_point next_check;

}  // namespace

InterruptCheck exchange_interrupt_check(InterruptCheck check) {
  return std::exchange(current_check, check);
}

void check_for_interruption() {
  if (!current_check) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_check) return;
  next_check = now + interrupt_check_interval;
  if (current_check() != 0) throw Interrupted();
}

}  // namespace gpud::core
