#pragma once

#include <span>
#include <thread>

#include "support/sockets.hpp"

namespace gpud::test {

/// The plainest peer, for one connection: it keeps what it is sent, and sends that back on request.
class BareServer {
 public:
  BareServer();

  uint16_t port() const { return listener_.port(); }

 private:
  Listener listener_;
  std::jthread thread_;
};

/// Each call ends when the server has answered.
class BareClient {
 public:
  explicit BareClient(uint16_t port) : socket_(connect_to(port)) {}

  void round_trip() const { upload({}); }
  void upload(std::span<const uint8_t> bytes) const;
  void download(std::span<uint8_t> bytes) const;

 private:
  Descriptor socket_;
};

}  // namespace gpud::test
