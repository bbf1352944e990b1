#pragma once

#include <algorithm>

#include "protocol/wire/codec.hpp"

namespace gpud::fuzz {

/// With a payload of zeros.
inline std::string bytes_of(core::Frame frame, uint64_t sequence = 0) {
  std::fill_n(frame.payload().data, frame.payload().size, std::byte{});
  core::FrameHeader header = frame.header();
  header.sequence = sequence;
  frame.set_header(header);
  return {reinterpret_cast<const char*>(frame.bytes().data), frame.bytes().size};
}

/// Feeds a reader in pieces of at most `piece` bytes.
template <class Take>
void for_each_frame(std::string_view input, size_t piece, const Take& take) {
  core::FrameReader reader;
  while (!input.empty()) {
    const core::MutableBytes space = reader.space();
    const size_t count =
        input.copy(reinterpret_cast<char*>(space.data), std::min(piece, space.size));
    input.remove_prefix(count);
    reader.advance(count);
    while (std::optional<core::Frame> frame = reader.take()) take(std::move(*frame));
  }
}

}  // namespace gpud::fuzz
