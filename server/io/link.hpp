#pragma once

#include "protocol/transport/exchange.hpp"
#include "protocol/wire/messages.hpp"
#include "server/io/event_loop.hpp"

namespace gpud::core::server {

/// How long a goodbye may take to reach a client.
constexpr std::chrono::seconds linger_time{1};

constexpr std::chrono::seconds heartbeat_interval{1};
constexpr std::chrono::seconds least_patience{5};

/// A session's requests and replies, over one connection at a time.
class Link {
 public:
  struct Events {
    /// Any but a hello or a close. An exception thrown here ends the link with a goodbye.
    std::function<void(Request&, Frame)> on_request;

    /// Follows the requests that arrived together. It may be null.
    std::function<void()> after_requests;

    /// This many bytes of what send() was given have left its queue.
    std::function<void(size_t)> on_written;

    /// The connection is gone. Unless it `may_resume`, no event follows. This may destroy the link.
    std::function<void(bool may_resume)> on_end;
  };

  Link(EventLoop& loop, const SessionLimits& limits, Events events);

  /// A goodbye that has been said is still delivered.
  ~Link();

  /// Welcomes a client that has said hello, in place of any connection that there is, and
  /// takes its stream. For a hello that does not fit, as a late one of an abandoned connection may
  /// not, it throws and changes nothing.
  void attach(Stream& stream, const Hello& hello, Welcome welcome);
  bool is_attached() const;
  bool is_leaving() const;

  // These two wait for flush().

  /// Queues without limit; the caller bounds its backlog through on_written.
  void send(Frame frame);

  /// This side is done with the oldest frame that it still held.
  void consume();

  void flush();
  void tell_of_draining();

  /// Tells a client that is sending, or whose frames are being worked on, that the daemon is there.
  /// Drops the connection if the client's machine has answered none of that for so long.
  void heartbeat(std::chrono::duration<double> patience);

  /// Ends the link, dropping the frames that have not started. Only on_end follows.
  void say_goodbye(const Error& error);

  uint64_t queued_ops() const;

  /// Since it last had anything to do.
  std::chrono::steady_clock::duration idle_time() const;

  /// Gives a client that has no link its only message.
  static void refuse(EventLoop& loop, Stream stream, const Reply& answer);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace gpud::core::server
