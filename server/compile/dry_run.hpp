#pragma once

#include "backends/interface/device.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core::server {

/// The tasks that a call would become, as far as the first few thousand. Nothing is allocated.
std::vector<Task> tasks_of(const Apply& apply, const DeviceInfo& device, const Limits& limits);

}  // namespace gpud::core::server
