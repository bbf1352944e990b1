#pragma once

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// About hardware that a backend should list and does not, which no single driver can know.
std::vector<Advice> advise_on_absences(const std::vector<DeviceInfo>& devices,
                                       const Settings& settings);

}  // namespace gpud::core::server
