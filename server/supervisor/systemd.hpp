#pragma once

#include <string_view>

namespace gpud::core::server {

/// Sends a state such as "READY=1", if systemd started the daemon and is listening.
void tell_systemd(std::string_view state);

}  // namespace gpud::core::server
