#pragma once

#include <set>

#include "buffers.hpp"

namespace gpud::ggml {

/// Reads ahead down a transposed cache. Without flash attention, llama.cpp keeps a row of values
/// for each feature, and saves a slot by reading the same few columns of every row, one row at a
/// time.
///
/// Other reads may look like that for a few rows, so it goes only a few times further than they
/// have come, unless another tensor was walked to its end in the same way.
class Columns {
 public:
  explicit Columns(const Buffers& buffers) : buffers_(buffers) {}

  /// False, with nothing read, if the bytes cannot be part of such a walk.
  bool read(const ggml_tensor* tensor, void* data, size_t offset, size_t size);

  /// Must be called when any buffer is written or freed.
  void clear();

 private:
  using Range = std::pair<size_t, size_t>;  // an offset in a row, and a size

  /// The same range of some neighbouring rows.
  struct Strip {
    size_t first_row = 0, rows = 0;
    std::vector<char> bytes;
  };

  bool fetch(const ggml_tensor* tensor, size_t row, size_t most_rows, Range columns);

  const Buffers& buffers_;
  std::set<Range> walked_;  // the columns of walks that reached a last row

  // Of the tensor that was read last.
  std::pair<ggml_backend_buffer*, uint64_t> place_;
  size_t row_size_ = 0;
  std::map<Range, Strip> strips_;
};

}  // namespace gpud::ggml
