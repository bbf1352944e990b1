#pragma once

#include "base/os/handover.hpp"
#include "protocol/transport/tls.hpp"

namespace gpud::core {

/// Bytes that are sent one after another.
class Pieces {
 public:
  static constexpr size_t capacity = 32;

  Pieces() = default;
  explicit Pieces(ConstBytes only) { add(only); }

  void add(ConstBytes piece) { pieces_.at(count_++) = piece; }
  const ConstBytes* begin() const { return pieces_.data(); }
  const ConstBytes* end() const { return pieces_.data() + count_; }

 private:
  std::array<ConstBytes, capacity> pieces_;
  size_t count_ = 0;
};

// These never block or raise SIGPIPE. They give the count of bytes, which may be 0, or nothing once
// the connection has ended.
std::optional<size_t> send_now(int socket, const Pieces& pieces);
std::optional<size_t> receive_now(int socket, MutableBytes bytes);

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
