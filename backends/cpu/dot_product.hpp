#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gpud::core::cpu {

/// Values that stay in the first cache between being decoded and used. Any format's blocks fill it.
constexpr int64_t chunk_length = 1024;
using Chunk = std::array<float, chunk_length>;

class DotProduct {
 public:
  void add(const float* a, const float* b, int64_t count);
  float total() const;

  /// So many, whatever the processor's vectors hold, so that the bits are the same on all.
  using Sums = std::array<float, 32>;

 private:
  Sums sums_{};
};

}  // namespace gpud::core::cpu
