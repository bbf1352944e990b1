#pragma once

#include "client/system.hpp"
#include "protocol/preface.hpp"
#include "protocol/stream.hpp"

namespace gpud::core::client {

/// How to reach one daemon.
struct Route {
  std::string name;
  std::optional<Key> key;
  std::function<Descriptor(Milliseconds timeout)> dial;
  Milliseconds timeout;
};

/// Sends the preface on a new socket, and has both sides prove that they hold the key, if any.
void open_stream(Stream& stream, const Route& route, const std::string& device,
                 Clock::time_point deadline);

Error silence_of(const Route& route);
Error closing_of(const Route& route);

}  // namespace gpud::core::client
