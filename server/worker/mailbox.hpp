#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

#include "protocol/wire/frame.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core::server {

struct Delivery {
  Batch batch;
  Frame frame;  // holds the payload
};

/// All that passes between a connection and its session, which may be on different threads.
class Mailbox {
 public:
  struct Collected {
    std::vector<Frame> replies;
    size_t finished_batches = 0;
  };

  // The connection's side.

  void deliver(Delivery delivery) {
    const std::lock_guard lock(mutex_);
    deliveries_.push_back(std::move(delivery));
  }

  Collected collect() {
    const std::lock_guard lock(mutex_);
    return std::exchange(outgoing_, {});
  }

  /// True if that gives the session room to reply again.
  bool note_written(size_t count) {
    const std::lock_guard lock(mutex_);
    const bool was_full = unwritten_ >= max_unwritten;
    unwritten_ -= count;
    return was_full && unwritten_ < max_unwritten;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }

  /// While its client is away, a session does no work.
  void set_paused(bool is_paused) { paused_ = is_paused; }

  void cancel(uint64_t through) { cancelled_ = std::max(cancelled_.load(), through); }

  // The session's side.

  bool is_paused() const { return paused_; }
  bool is_cancelled(const Delivery& delivery) const {
    return delivery.frame.header().sequence <= cancelled_;
  }

  std::optional<Delivery> take() {
    const std::lock_guard lock(mutex_);
    if (deliveries_.empty()) return std::nullopt;
    Delivery delivery = std::move(deliveries_.front());
    deliveries_.pop_front();
    return delivery;
  }

  void finish_batch() {
    const std::lock_guard lock(mutex_);
    ++outgoing_.finished_batches;
  }

  /// False while the client is not reading what it asked for.
  bool has_room() const {
    const std::lock_guard lock(mutex_);
    return unwritten_ < max_unwritten;
  }

  void reply(Frame frame) {
    const std::lock_guard lock(mutex_);
    unwritten_ += frame.bytes().size;
    outgoing_.replies.push_back(std::move(frame));
  }

  bool is_closed() const {
    const std::lock_guard lock(mutex_);
    return closed_;
  }

 private:
  static constexpr size_t max_unwritten = 6 * transfer_chunk_size;

  mutable std::mutex mutex_;
  std::deque<Delivery> deliveries_;
  Collected outgoing_;
  size_t unwritten_ = 0;
  bool closed_ = false;
  std::atomic<bool> paused_{false};
  std::atomic<uint64_t> cancelled_{0};
};

}  // namespace gpud::core::server
