#pragma once

// The most that a device does, and how near some work comes to that. Rates are per second.

#include <gpud/gpud.hpp>

#include <functional>
#include <map>

namespace gpud::reports {

struct Peaks {
  std::map<DType, double> flops;  // of a large matmul
  double bytes = 0;               // of a large element-wise multiply
  double launch_seconds = 0;
};

/// Gives the device's seconds for a multiply of so many f32 elements, or for a matmul of squares
/// with that side; or 0 if that time must not count.
using TimeOfSize = std::function<double(int64_t size)>;

// These try ever larger sizes, within an eighth of the `memory`. They give 0 if none counts.
double find_peak_bytes(const TimeOfSize& time_multiply, uint64_t memory);
double find_peak_flops(const TimeOfSize& time_matmul, DType dtype, uint64_t memory);

/// Without checking their results. A dtype that the device refuses is left out.
Peaks measure_peaks(const Session& session, const std::vector<DType>& dtypes);

double measure_round_trip(const Session& session);

/// "arithmetic", "memory" or "launch": whichever has the largest share of its peak.
std::string bound_of(double flop_share, double byte_share, double launch_share);

}  // namespace gpud::reports
