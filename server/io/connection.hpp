#pragma once

#include "protocol/messages.hpp"
#include "server/io/link.hpp"

namespace gpud::core::server {

/// How long a new client has for its preface, and again for its hello.
constexpr std::chrono::seconds greeting_timeout{10};

/// A link that answers the client's hello, and passes on the requests that follow.
class Connection {
 public:
  /// As Link::Events.
  struct Events {
    std::function<void(Request, Frame)> on_request;
    std::function<void(size_t)> on_written;
    Callback on_closed;
  };

  /// `device` is absent on a control connection.
  Connection(EventLoop& loop, Descriptor socket, std::optional<DeviceInfo> device, Events events);

  Link& link() { return link_; }

 private:
  void receive(Frame frame);
  void report_written(size_t count);

  std::optional<DeviceInfo> device_;
  Events events_;
  bool greeted_ = false;
  size_t unwritten_welcome_ = 0;  // these bytes are not the owner's to hear of
  Timer deadline_;
  Link link_;
};

/// Tells a client that has sent its preface, and is waiting for a worker, to go on waiting.
void send_heartbeat(const Descriptor& socket);

/// Answers a client that has sent its preface with a goodbye.
void refuse(EventLoop& loop, Descriptor socket, const Error& error);

}  // namespace gpud::core::server
