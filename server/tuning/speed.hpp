#pragma once

#include "server/device/open_device.hpp"

namespace gpud::core::server {

/// A figure for comparing devices: the geometric mean of a matmul's GFLOP/s and an addition's GB/s,
/// in f32. The best rates under this driver are remembered, so that `auto` does not waver. It is 0
/// if it has never been measured.
double speed_of(const Settings& settings, const Assignment& assignment, OpenDevice& open);

}  // namespace gpud::core::server
