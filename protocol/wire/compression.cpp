#include "protocol/wire/compression.hpp"

#include <lz4.h>

#include "base/error.hpp"
#include "protocol/wire/frame.hpp"

namespace gpud::core {
namespace {

/// Trying to compress noise takes longer than to send it over a fast link, so a sample decides.
constexpr size_t sample_size = 1024;

std::vector<std::byte> halved(ConstBytes bytes) {
  std::vector<std::byte> block(bytes.size / 2);
  block.resize(static_cast<size_t>(LZ4_compress_default(
      reinterpret_cast<const char*>(bytes.data), reinterpret_cast<char*>(block.data()),
      static_cast<int>(bytes.size), static_cast<int>(block.size()))));
  return block;
}

}  // namespace

std::vector<std::byte> compressed(ConstBytes bytes) {
  const bool looks_like_noise =
      bytes.size > 2 * sample_size && halved({bytes.data + bytes.size / 2, sample_size}).empty();
  return looks_like_noise ? std::vector<std::byte>() : halved(bytes);
}

std::vector<std::byte> decompressed(ConstBytes block, uint64_t size) {
  if (size > transfer_chunk_size) {
    fail(ErrorKind::invalid, "a compressed write has at most ", transfer_chunk_size, " bytes, not ",
         size);
  }
  std::vector<std::byte> bytes(static_cast<size_t>(size));
  const int made = LZ4_decompress_safe(reinterpret_cast<const char*>(block.data),
                                       reinterpret_cast<char*>(bytes.data()),
                                       static_cast<int>(block.size), static_cast<int>(size));
  if (made != static_cast<int>(size))
    fail(ErrorKind::invalid, "its payload is not an LZ4 block of ", size, " bytes");
  return bytes;
}

}  // namespace gpud::core
