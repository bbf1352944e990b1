#pragma once

#include <chrono>
#include <thread>

#include "support/sockets.hpp"

namespace gpud::test {

/// A link of 1 Gbit/s each way, for one connection, which must be made and then closed.
class Relay {
 public:
  Relay(uint16_t target, std::chrono::milliseconds round_trip);

  uint16_t port() const { return listener_.port(); }

 private:
  Listener listener_;
  std::jthread thread_;
};

}  // namespace gpud::test
