#include "columns.hpp"

#include <algorithm>
#include <cstring>

namespace gpud::ggml {
namespace {

constexpr size_t most_bytes_at_once = 16 << 20;
constexpr size_t growth = 4;

}  // namespace

// ggml's shape is that of the cache before it is transposed, so ne[1] counts a row's columns.
bool Columns::read(const ggml_tensor* tensor, void* data, size_t offset, size_t size) {
  const size_t row_size = static_cast<size_t>(tensor->ne[1]) * tensor->nb[0];
  if (size == 0 || api().block_length(tensor->type) != 1 || !api().is_contiguous(tensor) ||
      offset % row_size + size > row_size) {
    return false;
  }
  const std::pair place(buffer_of(tensor), offset_of(tensor));
  if (place != place_ || row_size != row_size_) {
    place_ = place;
    row_size_ = row_size;
    strips_.clear();
  }

  const size_t row = offset / row_size;
  const Range columns{offset % row_size, size};
  const auto height = static_cast<size_t>(tensor->ne[0]);
  const size_t rows_left = height - row % height;
  const Strip& strip = strips_[columns];
  if (row < strip.first_row || row >= strip.first_row + strip.rows) {
    const bool follows = row == strip.first_row + strip.rows && strip.rows > 0;
    const size_t rows = walked_.count(columns) > 0 ? rows_left : follows ? growth * strip.rows : 1;
    if (!fetch(tensor, row, std::min(rows, rows_left), columns)) return false;
  }
  if (rows_left == 1 && strip.rows > 1) walked_.insert(columns);
  std::memcpy(data, strip.bytes.data() + (row - strip.first_row) * size, size);
  return true;
}

void Columns::clear() {
  walked_.clear();
  strips_.clear();
}

bool Columns::fetch(const ggml_tensor* tensor, size_t row, size_t most_rows, Range columns) {
  const auto [first, size] = columns;
  const size_t rows = std::clamp<size_t>(most_bytes_at_once / size, 1, most_rows);
  const Tensor strip =
      buffers_.bytes_of(tensor, row * row_size_, rows * row_size_)
          .reshape({static_cast<int64_t>(rows), -1})
          .slice(1, static_cast<int64_t>(first), static_cast<int64_t>(first + size));
  std::vector<char> bytes(rows * size);
  try {
    strip.read(bytes.data(), bytes.size());
  } catch (const Error&) {
    return false;  // if it matters, the plain read meets it too
  }
  strips_[columns] = {row, rows, std::move(bytes)};
  return true;
}

}  // namespace gpud::ggml
