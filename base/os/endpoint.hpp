#pragma once

#include <string>

#include "base/error.hpp"

namespace gpud::core {

/// A host, by name or number, and a port.
struct Endpoint {
  std::string host;
  uint16_t port;

  std::string to_string() const {
    return host.find(':') == std::string::npos ? text(host, ':', port)
                                               : text('[', host, "]:", port);
  }
};

}  // namespace gpud::core
