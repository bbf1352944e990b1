#pragma once

// The nominal speed of devices that run our kernels. Only CUDA says how fast a device is, so the
// others are sorted into classes by what they are called.

#include "backends/interface/rates.hpp"
#include "kernels/assembly/variant.hpp"
#include "protocol/ops/device_info.hpp"

namespace gpud::core {

/// Cards have from 2 to 16, so this is off by less than the nominal rates are.
constexpr double matrix_unit_speedup = 4;

/// What a slow member of the class reaches. The first four are as in Rates.
struct DeviceClass {
  double flops;
  double bytes;
  double steps;
  double f64_slowdown;
  double threads;  // started in a second
  double cores;    // groups that it takes to keep it busy
};

DeviceClass class_of(const DeviceInfo& device, kernels::Api api);

Rates rates_of(const DeviceClass& device, const kernels::Target& target);

}  // namespace gpud::core
