#pragma once

#include "base/os/handover.hpp"
#include "base/os/socket_io.hpp"
#include "protocol/transport/tls.hpp"

namespace gpud::core {

/// A connected socket, with or without TLS.
class Stream {
 public:
  Stream() = default;
  explicit Stream(Descriptor socket) : socket_(std::move(socket)) {}

  explicit operator bool() const { return static_cast<bool>(socket_); }
  const Descriptor& socket() const { return socket_; }

  /// It is on this socket. Nothing is sent or received until its handshake is done.
  Tls& secure(std::unique_ptr<Tls> tls) { return *(tls_ = std::move(tls)); }

  /// As send_now. What was not taken must be offered again next.
  std::optional<size_t> send(const Pieces& pieces);

  /// As receive_now. More may be had without waiting only if it fills `bytes`.
  std::optional<size_t> receive(MutableBytes bytes);

 private:
  Descriptor socket_;
  std::unique_ptr<Tls> tls_;
};

}  // namespace gpud::core
