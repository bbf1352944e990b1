#include "protocol/transport/exchange.hpp"

#include <algorithm>

namespace gpud::core {

void Exchange::queue(Frame frame, size_t ops, ConstBytes lent) {
  kept_.push_back(std::make_shared<Outgoing>(Outgoing{std::move(frame), ops, lent}));
}

void Exchange::copy_lent() noexcept {
  for (const auto* frames : {&kept_, &writing_}) {
    for (const Shared& outgoing : *frames) {
      const ConstBytes lent = std::exchange(outgoing->lent, {});
      const MutableBytes body = outgoing->frame.body();
      std::copy_n(lent.data, lent.size, body.data + body.size - lent.size);
    }
  }
}

void Exchange::queue_unnumbered(Frame frame) {
  unnumbered_.push_back(std::make_shared<Outgoing>(Outgoing{std::move(frame), 0, {}}));
}

Exchange::Progress Exchange::write(Stream& stream) {
  if (writing_.empty()) start_frames();
  if (writing_.empty()) return Progress::idle;

  Pieces pieces;
  size_t skipped = written_;
  for (const Shared& outgoing : writing_) {
    const ConstBytes whole = outgoing->frame.bytes();
    for (const ConstBytes part :
         {ConstBytes{whole.data, whole.size - outgoing->lent.size}, outgoing->lent}) {
      if (skipped < part.size) pieces.add({part.data + skipped, part.size - skipped});
      skipped -= std::min(skipped, part.size);
    }
  }
  const std::optional<size_t> count = stream.send(pieces);
  if (!count) return Progress::broken;
  for (written_ += *count; !writing_.empty() && written_ >= writing_.front()->load().bytes;) {
    written_ -= writing_.front()->load().bytes;
    writing_.pop_front();
  }
  return *count > 0 ? Progress::wrote : Progress::blocked;
}

void Exchange::start_frames() {
  const auto has_room = [this] { return 2 * writing_.size() < Pieces::capacity; };
  for (; !unnumbered_.empty() && has_room(); unnumbered_.pop_front()) start(unnumbered_.front(), 0);
  if (!is_attached_) return;

  for (size_t bytes = 0; bytes < transfer_chunk_size && has_room() && may_start_next();) {
    const Shared& next = next_to_start();
    bytes += next->load().bytes;
    start(next, ++cursor_);
    if (cursor_ <= started_) continue;
    started_ = cursor_;
    in_flight_.add(next->load());
    started_bytes_ += next->load().bytes;
  }
  if (owes_frame_) start(std::make_shared<Outgoing>(Outgoing{Frame(), 0, {}}), 0);
}

bool Exchange::may_start_next() const {
  if (cursor_ < started_) return true;
  return cursor_ < last_queued() && in_flight_.bytes < window_size &&
         in_flight_.ops + next_to_start()->ops <= max_ops_;
}

void Exchange::start(Shared outgoing, uint64_t sequence) {
  FrameHeader header = outgoing->frame.header();
  header.sequence = sequence;
  header.acknowledged = consumed_;
  outgoing->frame.set_header(header);
  writing_.push_back(std::move(outgoing));
  unreported_ = {};
  owes_frame_ = false;
}

void Exchange::receive(const FrameHeader& header, size_t ops) {
  if (header.acknowledged > started_) {
    fail(ErrorKind::protocol, "frame ", header.acknowledged, " is acknowledged but was never sent");
  }
  if (header.is_numbered()) {
    if (const uint64_t expected = header.has_message() ? last_received() + 1 : 0;
        header.sequence != expected) {
      fail(ErrorKind::protocol, "a frame is numbered ", header.sequence, " instead of ", expected);
    }
    if (held_load_.bytes >= window_size) {
      fail(ErrorKind::protocol, "the peer sent past its window of ", window_size, " bytes");
    }
    if (held_load_.ops + ops > max_ops_) {
      fail(ErrorKind::protocol, "more than ", max_ops_, " ops are in flight (gpud --max-ops)");
    }
    held_.push_back({header.frame_size(), ops});
    held_load_.add(held_.back());
  }
  for (; acknowledged_ < header.acknowledged; ++acknowledged_) {
    in_flight_.remove(kept_.front()->load());
    kept_.pop_front();
  }
  cursor_ = std::max(cursor_, acknowledged_);
}

void Exchange::consume() {
  held_load_.remove(held_.front());
  unreported_.add(held_.front());
  held_.pop_front();
  ++consumed_;
  if (unreported_.bytes >= window_size / 16 || unreported_.ops >= max_ops_ / 4) owes_frame_ = true;
}

void Exchange::detach() {
  is_attached_ = false;
  unnumbered_.clear();
  writing_.clear();
  written_ = 0;
}

void Exchange::require_resumable(uint64_t peer_received) const {
  if (peer_received < acknowledged_ || peer_received > started_) {
    fail(ErrorKind::protocol, "a session cannot resume after frame ", peer_received);
  }
}

void Exchange::attach(uint64_t peer_received) {
  require_resumable(peer_received);
  cursor_ = peer_received;
  is_attached_ = true;
  owes_frame_ = consumed_ > 0;  // the last acknowledgement may have been lost
}

}  // namespace gpud::core
