#pragma once

#include "protocol/error.hpp"
#include "protocol/frame.hpp"
#include "protocol/handover.hpp"
#include "server/io/event_loop.hpp"

namespace gpud::core::server {

/// How long a goodbye may take to reach a client.
constexpr std::chrono::seconds linger_time{1};

constexpr std::chrono::seconds heartbeat_interval{1};

/// Frames over a client's socket, with their numbering, acknowledgements and windows.
class Link {
 public:
  struct Events {
    /// A frame with a message. An exception thrown here ends the link with a goodbye.
    std::function<void(Frame)> on_frame;

    /// This many bytes of what send() was given have reached the socket.
    std::function<void(size_t)> on_written;

    /// The link has ended, and no event follows. It may be destroyed from here.
    Callback on_closed;
  };

  Link(EventLoop& loop, Descriptor socket, Events events);

  /// A goodbye that has been said is still delivered.
  ~Link();

  /// Queues without limit; the caller bounds its backlog through on_written.
  void send(Frame frame);

  /// This side is done with the oldest frame that it still held.
  void consume();

  /// Tells the client that the frames it sent are still being worked on, if any are.
  void heartbeat();

  /// Ends the link, dropping the frames that have not started. Only on_closed follows.
  void say_goodbye(const Error& error);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace gpud::core::server
