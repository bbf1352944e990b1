#include "reports/peaks.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace gpud::reports {
namespace {

/// A peak is taken from the first size that lasts this long, or from the largest.
constexpr double long_kernel = 0.01;

/// On a busy machine a small job may be slow only because it waits, and then so is the next size.
bool is_bound_by_its_size(double seconds, double smaller_jobs_seconds) {
  return seconds > long_kernel && seconds > 2 * smaller_jobs_seconds;
}

bool fits(double bytes, uint64_t memory) {
  return bytes <= static_cast<double>(memory) / 8;
}

double device_seconds(const Session& session, const char* op, DType dtype, const Shape& shape) {
  const auto ones = [&] { return session.zeros(dtype, shape) + 1; };
  return std::max(measure(op, {ones(), ones()}, {}, 0.03, false).device.median, 1e-9);
}

}  // namespace

double find_peak_bytes(const TimeOfSize& time_multiply, uint64_t memory) {
  double peak = 0;
  double before = HUGE_VAL;
  for (int64_t count = 1 << 16; count <= 1 << 26; count *= 4) {
    const double bytes = 3.0 * sizeof(float) * static_cast<double>(count);
    const double seconds = peak == 0 || fits(bytes, memory) ? time_multiply(count) : 0;
    if (seconds > 0) peak = bytes / seconds;  // a smaller size may have been in a cache
    if (seconds == 0 || is_bound_by_its_size(seconds, std::exchange(before, seconds))) break;
  }
  return peak;
}

double find_peak_flops(const TimeOfSize& time_matmul, DType dtype, uint64_t memory) {
  double peak = 0;
  double before = HUGE_VAL;
  try {
    for (int64_t side = 128; side <= 8192; side *= 2) {
      const auto bytes = static_cast<double>(3 * size_of(dtype)) * std::pow(side, 2);
      const double seconds = peak == 0 || fits(bytes, memory) ? time_matmul(side) : 0;
      if (seconds > 0) peak = std::max(peak, 2 * std::pow(side, 3) / seconds);
      if (seconds == 0 || is_bound_by_its_size(seconds, std::exchange(before, seconds))) break;
    }
  } catch (const Error&) {
    return peak;  // the work that it is wanted for may still run
  }
  return peak;
}

Peaks measure_peaks(const Session& session, const std::vector<DType>& dtypes) {
  const uint64_t memory = session.counter("free_memory");
  const auto time_multiply = [&](int64_t count) {
    return device_seconds(session, "multiply", DType::f32, {count});
  };
  Peaks peaks{{}, find_peak_bytes(time_multiply, memory), time_multiply(1)};
  for (const DType dtype : dtypes) {
    const auto time_matmul = [&](int64_t side) {
      return device_seconds(session, "matmul", dtype, {side, side});
    };
    if (const double peak = find_peak_flops(time_matmul, dtype, memory); peak > 0)
      peaks.flops[dtype] = peak;
  }
  return peaks;
}

double measure_round_trip(const Session& session) {
  std::chrono::duration<double> least(HUGE_VAL);
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    session.counter("launches");
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

std::string bound_of(double flop_share, double byte_share, double launch_share) {
  if (launch_share > std::max(flop_share, byte_share)) return "launch";
  return flop_share > byte_share ? "arithmetic" : "memory";
}

}  // namespace gpud::reports
