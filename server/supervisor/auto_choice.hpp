#pragma once

#include <optional>
#include <vector>

#include "protocol/ops/device_info.hpp"

namespace gpud::core::server {

/// The index of the device that `auto` stands for, unless all have failed. `devices` is in the
/// order of listing, with physical ids. `speeds` has what speed_of() gave for each, or 0.
std::optional<size_t> choose_automatically(const std::vector<DeviceInfo>& devices,
                                           const std::vector<double>& speeds);

}  // namespace gpud::core::server
