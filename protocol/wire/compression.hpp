#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace gpud::core {

/// An LZ4 block, or nothing unless that saves half, and does in a sample.
/// `bytes` is one chunk of a transfer.
std::vector<std::byte> compressed(ConstBytes bytes);

/// Throws unless the block holds exactly `size` bytes, which are at most one chunk.
std::vector<std::byte> decompressed(ConstBytes block, uint64_t size);

}  // namespace gpud::core
