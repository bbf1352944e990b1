#include "protocol/frame_ledger.hpp"

#include "protocol/error.hpp"

namespace gpud::core {

void FrameLedger::Outstanding::push(size_t size) {
  sizes.push_back(size);
  bytes += size;
}

size_t FrameLedger::Outstanding::pop() {
  const size_t size = sizes.front();
  sizes.pop_front();
  bytes -= size;
  ++done;
  return size;
}

FrameHeader FrameLedger::stamp(FrameHeader header) {
  if (header.has_message()) {
    sent_.push(header.frame_size());
    header.sequence = sent_.last();
  }
  header.acknowledged = received_.done;
  consumed_since_stamp_ = 0;
  return header;
}

size_t FrameLedger::receive(const FrameHeader& header) {
  const uint64_t expected = header.has_message() ? received_.last() + 1 : 0;
  if (header.sequence != expected) {
    fail(ErrorKind::protocol, "a frame is numbered ", header.sequence, " instead of ", expected);
  }
  if (header.acknowledged > sent_.last()) {
    fail(ErrorKind::protocol, "frame ", header.acknowledged, " is acknowledged but was never sent");
  }
  if (header.has_message()) {
    if (received_.bytes >= window_size) {
      fail(ErrorKind::protocol, "the peer sent past its window of ", window_size, " bytes");
    }
    received_.push(header.frame_size());
  }
  size_t acknowledged = 0;
  while (sent_.done < header.acknowledged) acknowledged += sent_.pop();
  return acknowledged;
}

void FrameLedger::consume() {
  consumed_since_stamp_ += received_.pop();
}

}  // namespace gpud::core
