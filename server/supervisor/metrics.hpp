#pragma once

#include "server/supervisor/fleet.hpp"

namespace gpud::core::server {

/// In Prometheus's text format. `failed_handshakes` are the supervisor's own.
std::string metrics_of(const Fleet& fleet, bool is_ready, uint64_t failed_handshakes);

}  // namespace gpud::core::server
