#pragma once

#include <optional>

#include "base/os/handover.hpp"
#include "server/io/event_loop.hpp"

namespace gpud::core::server {

/// Where clients' sockets come from: a TCP port, a local socket, or the parent of a private daemon.
class Listener {
 public:
  using OnClient = std::function<void(Descriptor)>;

  /// Throws if the address cannot be bound.
  Listener(EventLoop& loop, const std::string& address, OnClient on_client);
  Listener(EventLoop& loop, Descriptor listening, OnClient on_client);
  Listener(EventLoop& loop, OnClient on_client, Callback on_parent_gone);

  /// As bound. Only a port has one.
  const std::string& address() const { return address_; }
  bool is_loopback() const { return is_loopback_; }

 private:
  void bind_to(const std::string& written);
  void watch_port();
  void accept_client();
  void pause();

  EventLoop& loop_;
  OnClient on_client_;
  Descriptor socket_;
  std::string address_;
  bool is_loopback_ = true;
  std::optional<ReadWatch> watch_;
  Timer pause_;
};

}  // namespace gpud::core::server
