#pragma once

#include <optional>

#include "protocol/handover.hpp"
#include "server/io/event_loop.hpp"
#include "server/settings.hpp"

namespace gpud::core::server {

/// Where clients' sockets come from: a TCP port, or the parent of a private daemon.
class Listener {
 public:
  struct Events {
    std::function<void(Descriptor)> on_client;
    Callback on_parent_gone;
  };

  /// Throws if the address is refused or cannot be bound.
  Listener(EventLoop& loop, const Settings& settings, Events events);

 private:
  void watch_port();
  void accept_client();
  void receive_client();

  EventLoop& loop_;
  Events events_;
  Descriptor socket_;
  std::optional<ReadWatch> watch_;
  Timer pause_;
};

}  // namespace gpud::core::server
