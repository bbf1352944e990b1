#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/endpoint.hpp"
#include "protocol/transport/key.hpp"

namespace gpud::core {

constexpr const char* default_address = "127.0.0.1:4783";
constexpr uint16_t default_port = 4783;

struct Address {
  std::string host;
  uint16_t port = default_port;
  std::optional<Key> key;

  // These leave the key out.
  Endpoint endpoint() const { return {host, port}; }
  std::string to_string() const { return endpoint().to_string(); }
};

/// Takes HOST, HOST:PORT, V6, [V6] or [V6]:PORT, each also after "gpud://" and "KEY@". No error
/// repeats a key.
Address parse_address(std::string_view address);

constexpr size_t max_daemons = 64;

/// Addresses between commas. A key holds for those after it, up to the next key or "gpud://".
std::vector<Address> parse_addresses(std::string_view list);

}  // namespace gpud::core
