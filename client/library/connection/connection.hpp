#pragma once

#include <atomic>

#include "base/os/fork_guard.hpp"
#include "client/library/connection/route.hpp"
#include "protocol/transport/exchange.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core::client {

/// What a new connection throws if its device is too crowded.
struct TooCrowded : std::exception {
  explicit TooCrowded(Declined given) : answer(given) {}

  Declined answer;
};

/// Frames to and from a daemon, over a new socket whenever one drops or falls silent. It has no
/// thread: replies are handled during calls. The first failure ends it, and every call after that
/// throws `state_lost`. Interrupted is no failure: the next call goes on from there.
class Connection {
 public:
  /// Takes the numbered replies. An exception ends the connection.
  using OnReply = std::function<void(Reply& reply, ConstBytes payload)>;

  /// Greets the daemon and waits for its welcome. `device` is empty for a control connection.
  Connection(Route route, const std::string& device, OnReply on_reply,
             uint64_t crowding_below = any_crowding);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close(); }

  const Route& route() const { return route_; }
  const Welcome& welcome() const { return welcome_; }
  const ForkGuard& fork_guard() const { return fork_guard_; }
  const Traffic& traffic() const { return traffic_; }

  /// As Exchange::queue and copy_lent.
  void queue(Frame frame, size_t ops = 0, ConstBytes lent = {});
  void copy_lent() noexcept { exchange_.copy_lent(); }

  /// Returns when the socket has taken all that is queued.
  void flush();

  /// Flushes, and handles replies until `is_done` holds.
  void wait_until(const std::function<bool()>& is_done);

  /// Handles the replies that have arrived. Only for while one is awaited: silence is a timeout.
  void poll();

  /// Waits a little for the daemon to hear of it, if much is still on its way there.
  void close() noexcept;
  void require_open() const;

  /// Of the frames that are queued now. The next write tells the daemon.
  void cancel();

  // Any thread may call these two.

  /// Of the frames that are queued when a wait next looks, which is within 0.1 s.
  void request_cancel() { wants_cancel_ = true; }
  bool is_draining() const { return is_draining_; }

 private:
  template <class Action>
  void guarded(const Action& action);

  void pump_until(const std::function<bool()>& is_done);
  void poll_when_due(const std::function<bool()>& is_done);

  void end(const std::string& reason, Milliseconds patience) noexcept;

  /// False if the socket has no room for the rest.
  bool write();

  /// False if nothing had arrived.
  bool read();
  void handle(Frame& frame);
  void take_welcome(Welcome& welcome);

  void note_progress();
  void check_for_silence();
  void drop(const Error& cause);
  void greet(const std::string& device, Clock::time_point deadline);
  void resume();

  Route route_;
  OnReply on_reply_;
  uint64_t crowding_below_;  // until the first welcome
  Welcome welcome_;          // the first
  bool was_welcomed_ = false;
  Exchange exchange_;
  std::string end_reason_;

  Traffic traffic_;  // over all its sockets
  Stream stream_;
  ForkGuard fork_guard_{stream_.socket()};
  std::optional<FrameReader> reader_;
  bool is_attached_ = false;         // this stream has had its welcome
  Clock::time_point last_heard_;     // or written to
  Clock::time_point last_progress_;  // what a new connection does by itself is none
  uint64_t peer_received_ = 0;       // as of the last welcome
  std::optional<Error> drop_cause_;
  Clock::duration last_wait_{};

  uint64_t cancelled_ = 0;
  std::atomic<bool> wants_cancel_{false};
  std::atomic<bool> is_draining_{false};
};

}  // namespace gpud::core::client
