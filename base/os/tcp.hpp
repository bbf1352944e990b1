#pragma once

// Finding a daemon's host, and connecting to it.

#include <vector>

#include "base/os/endpoint.hpp"
#include "base/os/waiting.hpp"

namespace gpud::core {

/// The host's addresses as numbers, in the system's order. Throws `unavailable`.
std::vector<Endpoint> resolve(const Endpoint& address);

/// Connects to a numeric address without waiting. The attempt is over once the socket is writable.
/// Both throw `unavailable`, and name `daemon`.
Descriptor begin_connect(const Endpoint& endpoint, const std::string& daemon);
void finish_connect(const Descriptor& socket, const std::string& daemon);

/// Tries each in turn.
Descriptor connect_to(const std::vector<Endpoint>& endpoints, const std::string& daemon,
                      Milliseconds timeout);

/// What connecting throws if the host is there, and nothing listens.
class Refused : public Error {
 public:
  using Error::Error;
};

}  // namespace gpud::core
