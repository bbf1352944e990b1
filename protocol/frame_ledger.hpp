#pragma once

#include <deque>

#include "protocol/frame.hpp"

namespace gpud::core {

/// A side starts a frame only while fewer of its bytes than this are unacknowledged.
constexpr size_t window_size = 4 * mebibyte;

/// One side's account of a connection: sequence numbers, acknowledgements and both windows.
class FrameLedger {
 public:
  bool window_is_open() const { return sent_.bytes < window_size; }

  /// Completes the header of a frame that is about to be written.
  FrameHeader stamp(FrameHeader header);

  /// Checks an arrived frame, and returns how many of this side's bytes it acknowledges. Throws a
  /// `protocol` error if the peer broke a rule.
  size_t receive(const FrameHeader& header);

  /// This side is done with the oldest frame that it still held.
  void consume();

  bool holds_frames() const { return !received_.sizes.empty(); }

  /// Whether a frame must be sent, if only an empty one, to keep the peer's window open.
  bool owes_acknowledgement() const { return consumed_since_stamp_ >= window_size / 16; }

 private:
  /// The frames of one direction that are not yet done with.
  struct Outstanding {
    std::deque<size_t> sizes;
    size_t bytes = 0;
    uint64_t done = 0;  // the sequence number before the first of `sizes`

    uint64_t last() const { return done + sizes.size(); }
    void push(size_t size);
    size_t pop();
  };

  Outstanding sent_;
  Outstanding received_;
  size_t consumed_since_stamp_ = 0;
};

}  // namespace gpud::core
