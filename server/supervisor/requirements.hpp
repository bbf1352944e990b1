#pragma once

// What --backends, --devices and --require ask for.

#include <optional>

#include "server/process/settings.hpp"

namespace gpud::core::server {

bool looks_for(const Settings& settings, const std::string& backend);
bool serves(const Settings& settings, const std::string& device_id);

/// With what is known of the cause. Any ready device is always required.
std::optional<std::string> unmet_requirement(const DeviceList& list, const Settings& settings);

}  // namespace gpud::core::server
