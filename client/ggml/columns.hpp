#pragma once

#include <set>

#include "buffers.hpp"

namespace gpud::ggml {

/// Reads ahead down a transposed cache. Without flash attention, llama.cpp keeps a row of values
/// for each feature, and saves a slot by reading the same few columns of every row, one row at a
/// time.
class Columns {
 public:
  explicit Columns(const Buffers& buffers) : buffers_(buffers) {}

  /// False, with nothing read, unless the bytes are part of such a walk.
  bool read(const ggml_tensor* tensor, void* data, size_t offset, size_t size);

  /// Must be called when any buffer is written or freed.
  void clear();

 private:
  using Range = std::pair<size_t, size_t>;  // an offset and a size, in a tensor or in a row

  /// The same range of some neighbouring rows.
  struct Strip {
    size_t first_row = 0;
    std::vector<char> bytes;
  };

  bool fetch(const ggml_tensor* tensor, size_t row, Range columns);

  const Buffers& buffers_;
  std::set<Range> walked_;  // the columns of walks so far, which the next layer repeats

  // Of the tensor that was read last.
  std::pair<ggml_backend_buffer*, uint64_t> place_;
  size_t row_size_ = 0;
  std::set<Range> read_;
  std::map<Range, Strip> strips_;
};

}  // namespace gpud::ggml
