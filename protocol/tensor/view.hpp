#pragma once

#include <cstdint>

#include "protocol/tensor/dims.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

/// Sizes, offsets and element counts stay below this, so sums of a few cannot overflow.
constexpr int64_t size_limit = int64_t{1} << 56;

/// How a tensor's elements lie in a buffer.
struct View {
  DType dtype = DType::f32;
  uint64_t offset = 0;  // bytes to element (0, 0, ...)
  Dims shape;
  Dims strides;  // in elements

  size_t rank() const { return shape.size(); }
  bool empty() const { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

  bool operator==(const View& other) const {
    return dtype == other.dtype && offset == other.offset && shape == other.shape &&
           strides == other.strides;
  }
};

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool overlaps(ByteRange other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

/// Throws for a negative extent or a count past the size limit.
int64_t element_count(const Dims& shape);
uint64_t byte_count(DType dtype, const Dims& shape);

/// Row-major, from byte 0.
View contiguous_view(DType dtype, const Dims& shape);

/// Throws unless `view` is well formed and lies inside a buffer of `buffer_size` bytes. Everything
/// else that takes a view assumes that it passed.
void check_view(const View& view, uint64_t buffer_size);

/// Throws unless `size` bytes at `offset` lie inside the buffer.
ByteRange checked_range(uint64_t offset, uint64_t size, uint64_t buffer_size);

/// From the view's lowest byte to just past its highest.
ByteRange footprint(const View& view);

bool is_contiguous(const View& view);

/// Whether the elements fill the footprint, in any order.
bool is_dense(const View& view);

/// False only if no two elements share bytes. Axes that interleave count as overlapping.
bool may_overlap_itself(const View& view);

/// Whether each element of `a` occupies the same bytes as that element of `b`.
bool same_placement(const View& a, const View& b);

/// The axes, from the largest absolute stride to the smallest.
Dims axes_by_stride(const View& view);

}  // namespace gpud::core
