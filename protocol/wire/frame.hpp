#pragma once

// Frames, and cutting a byte stream into them; gpud.capnp gives the layout.

#include <array>
#include <deque>
#include <memory>
#include <optional>

#include "base/bytes.hpp"

namespace gpud::core {

constexpr size_t max_message_size = mebibyte;
constexpr size_t max_payload_size = mebibyte;
constexpr size_t max_body_size = max_message_size + max_payload_size;

/// Large transfers go in payloads of this size: small enough to stay in cache, and for the device's
/// copy of one to overlap the network's of the next.
constexpr size_t transfer_chunk_size = 256 * kibibyte;

/// Exactly as on the wire.
struct FrameHeader {
  uint32_t message_size = 0;
  uint32_t payload_size = 0;
  uint64_t sequence = 0;
  uint64_t acknowledged = 0;

  bool has_message() const { return message_size != 0; }
  bool is_numbered() const { return sequence != 0; }
  size_t frame_size() const { return sizeof(FrameHeader) + message_size + payload_size; }
};
static_assert(sizeof(FrameHeader) == 24);

/// A frame's bytes, in one block that is aligned for Cap'n Proto.
class Frame {
 public:
  /// The body starts uninitialised. Throws a `protocol` error for sizes that a frame cannot have.
  explicit Frame(size_t message_size = 0, size_t payload_size = 0);

  FrameHeader header() const { return load_unaligned<FrameHeader>(words_.get()); }
  void set_header(const FrameHeader& header) { store_unaligned(words_.get(), header); }

  ConstBytes bytes() const { return {start(), size_}; }
  MutableBytes body() { return {start() + sizeof(FrameHeader), size_ - sizeof(FrameHeader)}; }
  ConstBytes message() const { return {start() + sizeof(FrameHeader), header().message_size}; }
  MutableBytes payload() { return {body().data + header().message_size, header().payload_size}; }

 private:
  std::byte* start() const { return reinterpret_cast<std::byte*>(words_.get()); }

  size_t size_;
  std::unique_ptr<uint64_t[]> words_;
};

/// Read into space(), call advance(), then take() frames until there is none.
class FrameReader {
 public:
  explicit FrameReader(uint64_t max_body = max_body_size) : max_body_(max_body) {}

  MutableBytes space();

  /// Throws a `protocol` error for a bad header.
  void advance(size_t count);

  std::optional<Frame> take();

 private:
  /// A large body is read in place; anything else through `staged_`, many frames to a read.
  bool reads_in_place() const { return partial_ && missing_ >= staged_.size(); }
  void fill_partial(size_t count);

  uint64_t max_body_;
  std::array<std::byte, 16 * kibibyte> staged_;
  size_t staged_size_ = 0;  // between calls, less than a header
  std::optional<Frame> partial_;
  size_t missing_ = 0;  // of partial_'s body
  std::deque<Frame> complete_;
};

}  // namespace gpud::core
