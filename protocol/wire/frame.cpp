#include "protocol/wire/frame.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace gpud::core {
namespace {

FrameHeader checked_header(size_t message_size, size_t payload_size) {
  if (message_size > max_message_size || payload_size > max_payload_size) {
    fail(ErrorKind::protocol, "a frame has a message of ", message_size, " bytes and a payload of ",
         payload_size, "; the limits are ", max_message_size, " and ", max_payload_size);
  }
  if (message_size % sizeof(uint64_t) != 0 || (message_size == 0 && payload_size != 0)) {
    fail(ErrorKind::protocol, "a frame has a malformed header");
  }
  return {static_cast<uint32_t>(message_size), static_cast<uint32_t>(payload_size), 0, 0};
}

}  // namespace

Frame::Frame(size_t message_size, size_t payload_size) {
  const FrameHeader header = checked_header(message_size, payload_size);
  size_ = header.frame_size();
  words_.reset(new uint64_t[divide_up(size_, sizeof(uint64_t))]);
  set_header(header);
}

MutableBytes FrameReader::space() {
  if (partial_ && reads_in_place()) {
    const MutableBytes body = partial_->body();
    return {body.data + body.size - missing_, missing_};
  }
  return {staged_.data() + staged_size_, staged_.size() - staged_size_};
}

void FrameReader::advance(size_t count) {
  if (reads_in_place()) {
    fill_partial(count);
    return;
  }
  const std::byte* next = staged_.data();
  size_t left = staged_size_ + count;
  while (partial_ ? left > 0 : left >= sizeof(FrameHeader)) {
    if (!partial_) {
      const auto header = load_unaligned<FrameHeader>(next);
      partial_.emplace(header.message_size, header.payload_size).set_header(header);
      missing_ = partial_->body().size;
      if (missing_ > max_body_) {
        fail(ErrorKind::protocol, "a frame has ", missing_, " bytes; the limit is ", max_body_,
             " (gpud --max-frame)");
      }
      next += sizeof header;
      left -= sizeof header;
    }
    const MutableBytes body = partial_->body();
    const size_t taken = std::min(left, missing_);
    std::copy_n(next, taken, body.data + body.size - missing_);
    next += taken;
    left -= taken;
    fill_partial(taken);
  }
  std::memmove(staged_.data(), next, left);
  staged_size_ = left;
}

void FrameReader::fill_partial(size_t count) {
  missing_ -= count;
  if (partial_ && missing_ == 0) {
    complete_.push_back(std::move(*partial_));
    partial_.reset();
  }
}

std::optional<Frame> FrameReader::take() {
  if (complete_.empty()) return std::nullopt;
  Frame frame = std::move(complete_.front());
  complete_.pop_front();
  return {std::move(frame)};  // GCC 7 would try to copy it
}

}  // namespace gpud::core
