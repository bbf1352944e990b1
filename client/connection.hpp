#pragma once

#include <deque>
#include <functional>

#include "client/system.hpp"
#include "protocol/frame_ledger.hpp"
#include "protocol/messages.hpp"

namespace gpud::core::client {

/// Frames to and from a daemon. It has no thread: replies are handled during calls. The first
/// failure ends it, and every call after that throws `state_lost`. Interrupted is no failure: the
/// next call sends what was left unsent.
class Connection {
 public:
  /// Takes results and listings. An exception ends the connection.
  using OnReply = std::function<void(Reply& reply, ConstBytes payload)>;

  /// Greets the daemon and waits for its welcome. `device` is empty for a control connection.
  Connection(Socket socket, std::string peer, const std::string& device, Milliseconds timeout,
             OnReply on_reply);

  const Welcome& welcome() const { return welcome_; }

  /// Returns when the socket has taken the whole frame. `ending` stands for its last bytes, and is
  /// copied only as far as the socket does not take it at once.
  void send(Frame frame, ConstBytes ending = {});

  /// Sends what an interrupted call left.
  void flush();

  /// Handles replies until `is_done` holds.
  void wait_until(const std::function<bool()>& is_done);

  /// Handles the replies that have arrived. Only for while one is awaited: silence is a timeout.
  void poll();

  void close(const std::string& reason);
  void require_open() const;

 private:
  template <class Action>
  void guarded(const Action& action);

  void handle_replies_until(const std::function<bool()>& is_done);
  void finish_writing();

  /// The one before must be finished.
  void write_frame(Frame frame, ConstBytes ending = {});
  void acknowledge();
  void await(bool for_writing);
  [[noreturn]] void time_out() const;

  /// False if nothing had arrived.
  bool read();
  void handle(Frame& frame);

  Socket socket_;
  std::string peer_;
  Milliseconds timeout_;
  Clock::time_point last_progress_;
  OnReply on_reply_;
  std::deque<Frame> queued_;  // for the window to open
  Frame writing_;
  ConstBytes unwritten_;  // the end of writing_, or of the preface
  FrameReader reader_;
  FrameLedger ledger_;
  Welcome welcome_;
  bool welcomed_ = false;
  std::string end_reason_;
};

}  // namespace gpud::core::client
