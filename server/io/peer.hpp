#pragma once

// What the kernel knows of the other end of a connection.

#include "base/os/handover.hpp"
#include "server/process/owner.hpp"

namespace gpud::core::server {

/// Whether it is a Unix socket, and not TCP.
bool is_local_socket(const Descriptor& socket);

/// "HOST:PORT", or "local".
std::string peer_of(const Descriptor& socket);

/// Of a client that has no key.
Owner keyless_owner_of(const Descriptor& socket);

}  // namespace gpud::core::server
