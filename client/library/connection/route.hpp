#pragma once

#include "base/os/environment.hpp"
#include "base/os/local_daemon.hpp"
#include "base/os/tcp.hpp"
#include "protocol/transport/address.hpp"
#include "protocol/transport/preface.hpp"
#include "protocol/transport/stream.hpp"

namespace gpud::core::client {

/// How to reach one daemon.
struct Route {
  Descriptor dial(Milliseconds patience) const;

  std::string name;
  std::optional<Key> key;
  Milliseconds timeout;

  // One of these three.
  std::vector<Endpoint> endpoints;  // numeric, so that a resumed session finds the same daemon
  const LocalDaemon* local = nullptr;
  std::exception_ptr failed_lookup;

  bool is_to_status_socket = false;  // of the daemon at the endpoints, instead of its port
  bool asks_for_kernels = false;
};

/// One for each daemon behind the address. A name is several if it has several IPv4 addresses, or
/// none and several IPv6 ones: one machine often has an IPv4 address and a few of IPv6.
std::vector<Route> routes_to(const Address& address, Milliseconds timeout);

/// Sends the preface on a new socket, and has both sides prove that they hold the key, if any.
class Opening {
 public:
  Opening(Stream& stream, const Route& route, const std::string& device, bool asks_for_kernels);

  /// Never waits. False if it needs input, or room for output.
  bool advance();
  bool needs_room() const { return state_ == Tls::Handshake::needs_room; }

  /// Advances until it is done.
  void finish(Clock::time_point deadline);

 private:
  void send_preface();

  Stream& stream_;
  const Route& route_;
  PrefaceBytes preface_;
  Tls* tls_ = nullptr;  // until the handshake is done
  Tls::Handshake state_ = Tls::Handshake::needs_input;
};

/// Throws what went wrong in a first greeting, with its step.
[[noreturn]] void fail_to_greet(const Route& route, const Error& error);

Error silence_of(const Route& route);
Error closing_of(const Route& route);

}  // namespace gpud::core::client
