#pragma once

#include "backends/interface/backend.hpp"

namespace gpud::core::server {

/// Gives the entries for one card, or for the CPU, one physical id. `hardware` is in their order.
void assign_physical_ids(std::vector<DeviceInfo>& devices, const std::vector<Hardware>& hardware);

std::string backend_of(const std::string& device_id);

}  // namespace gpud::core::server
