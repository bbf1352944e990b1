#pragma once

// How threads share products of matrices with a few vectors.

#include <algorithm>

#include "backends/cpu/block.hpp"
#include "backends/cpu/simd/kernels.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "base/bytes.hpp"

namespace gpud::core::cpu {

/// Some rows of one matrix, with some of its vectors.
struct Band {
  int64_t matrix;
  int64_t first_vector, vectors;
  int64_t first_row, rows;
};

/// Numbers the bands, with the rows running fastest.
class BandGrid {
 public:
  /// `row_cost` is for one vector. Bands have about `least_rows` or more, up to a block's length.
  BandGrid(int64_t matrices, int64_t vectors, int64_t rows, int64_t row_cost,
           int64_t least_rows = 1)
      : matrices_(matrices),
        vectors_(vectors),
        rows_(rows),
        row_cost_(row_cost * std::min(vectors, group)),
        height_(std::min(
            round_up(std::max(divide_up(band_cost, row_cost_), least_rows), simd::band_rows),
            block_length)),
        bands_(divide_up(rows, height_)),
        groups_(divide_up(vectors, group)) {}

  int64_t count() const { return matrices_ * groups_ * bands_; }
  int64_t cost() const { return std::min(height_, rows_) * row_cost_; }

  Band operator[](int64_t number) const {
    const int64_t first_vector = number / bands_ % groups_ * group;
    const int64_t first_row = number % bands_ * height_;
    return {number / bands_ / groups_, first_vector, std::min(group, vectors_ - first_vector),
            first_row, std::min(height_, rows_ - first_row)};
  }

 private:
  static constexpr auto group = static_cast<int64_t>(simd::most_vectors);
  static constexpr int64_t band_cost = 8 * ThreadPool::item_cost;

  int64_t matrices_, vectors_, rows_, row_cost_, height_, bands_, groups_;
};

/// A block of sums for each of a band's vectors.
class BandSums {
 public:
  /// Sets them to zero, and gives them as a kernel takes them.
  float* const* start(const Band& band) {
    for (int64_t v = 0; v < band.vectors; ++v) {
      starts_[v] = blocks_[v].floats;
      std::fill_n(starts_[v], round_up(band.rows, simd::band_rows), 0.0F);
    }
    return starts_.data();
  }

  const Block& operator[](int64_t vector) const { return blocks_[vector]; }

 private:
  std::array<Block, simd::most_vectors> blocks_;
  std::array<float*, simd::most_vectors> starts_;
};

}  // namespace gpud::core::cpu
