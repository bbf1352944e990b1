#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace gpuctl {

/// Shows on standard error, if that is a terminal, once a transfer has lasted long enough to be
/// wondered about. It erases itself.
class ProgressBar {
 public:
  ProgressBar(std::string label, uint64_t total_bytes);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(uint64_t bytes);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  uint64_t total_;
  uint64_t done_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace gpuctl
