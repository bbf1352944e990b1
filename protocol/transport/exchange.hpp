#pragma once

#include <deque>
#include <memory>

#include "protocol/transport/stream.hpp"
#include "protocol/wire/session_limits.hpp"

namespace gpud::core {

/// A side starts a frame only while fewer of its bytes than this are unacknowledged.
constexpr size_t window_size = 4 * mebibyte;

/// One side of a session's frames, over any number of connections: their numbers, acknowledgements
/// and windows. It keeps each numbered frame until the peer is done with it.
class Exchange {
 public:
  enum class Progress : uint8_t { idle, wrote, blocked, broken };

  /// Of the commands that either side may have unacknowledged.
  void limit_ops(uint64_t most) { max_ops_ = most; }

  /// `lent` stands for the frame's last bytes, and must stay valid until copy_lent().
  void queue(Frame frame, size_t ops = 0, ConstBytes lent = {});
  void copy_lent() noexcept;

  /// It goes ahead of the numbered frames that have not started, and only on this connection.
  void queue_unnumbered(Frame frame);

  /// Makes sure that some frame goes, if only an empty one.
  void request_heartbeat() { owes_frame_ = true; }

  /// Writes about one chunk, or as much of it as the stream takes.
  Progress write(Stream& stream);

  /// Checks an arrived frame. Throws a `protocol` error if the peer broke a rule.
  void receive(const FrameHeader& header, size_t ops = 0);

  /// This side is done with the oldest frame that it still held.
  void consume();

  /// The connection is gone. Only unnumbered frames are written until attach().
  void detach();

  /// The peer is there, and has the frames up to this one. Throws if that cannot be.
  void attach(uint64_t peer_received);
  void require_resumable(uint64_t peer_received) const;

  /// Nothing starts from now on, except unnumbered frames.
  void hold() { is_attached_ = false; }

  uint64_t last_queued() const { return acknowledged_ + kept_.size(); }
  uint64_t last_received() const { return consumed_ + held_.size(); }
  bool holds_frames() const { return !held_.empty(); }
  uint64_t held_ops() const { return held_load_.ops; }
  size_t bytes_in_flight() const { return in_flight_.bytes; }
  bool is_flushed() const {
    return writing_.empty() && unnumbered_.empty() && cursor_ == last_queued();
  }

  /// The bytes of the numbered frames that have started, for the first time, since the last call.
  size_t take_started_bytes() { return std::exchange(started_bytes_, 0); }

 private:
  struct Load {
    size_t bytes = 0;
    size_t ops = 0;

    void add(Load other) { *this = {bytes + other.bytes, ops + other.ops}; }
    void remove(Load other) { *this = {bytes - other.bytes, ops - other.ops}; }
  };

  struct Outgoing {
    Frame frame;
    size_t ops;
    ConstBytes lent;

    Load load() const { return {frame.bytes().size, ops}; }
  };
  using Shared = std::shared_ptr<Outgoing>;  // a frame may be acknowledged while it is written

  const Shared& next_to_start() const {
    return kept_[static_cast<size_t>(cursor_ - acknowledged_)];
  }
  void start_frames();
  bool may_start_next() const;
  void start(Shared outgoing, uint64_t sequence);

  uint64_t max_ops_ = SessionLimits{}.max_ops;
  bool is_attached_ = false;
  bool owes_frame_ = false;

  std::deque<Shared> kept_;  // the numbered frames after acknowledged_
  uint64_t acknowledged_ = 0;
  uint64_t started_ = 0;  // the last that started on any connection
  uint64_t cursor_ = 0;   // and on this one
  Load in_flight_;        // from acknowledged_ to started_
  size_t started_bytes_ = 0;
  std::deque<Shared> unnumbered_;
  std::deque<Shared> writing_;
  size_t written_ = 0;  // of the first of those

  std::deque<Load> held_;  // the peer's frames after consumed_
  uint64_t consumed_ = 0;
  Load held_load_;
  Load unreported_;  // consumed since a frame last started
};

}  // namespace gpud::core
