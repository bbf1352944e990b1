#pragma once

#include <cstdlib>
#include <type_traits>

#include "base/os/compiler.hpp"
#include "protocol/tensor/dims.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

/// Sizes, offsets and element counts stay below this, so sums of a few cannot overflow.
constexpr int64_t size_limit = int64_t{1} << 56;

/// The type that counts bytes beside such extents.
template <class Int>
using Bytes = std::conditional_t<std::is_integral_v<Int>, uint64_t, Int>;

/// How a tensor's elements lie in a buffer.
template <class Int>
struct BasicView {
  DType dtype = DType::f32;
  Bytes<Int> offset = 0;  // to element (0, 0, ...)
  BasicDims<Int> shape;
  BasicDims<Int> strides;  // in elements, one for each extent

  size_t rank() const { return shape.size(); }
  bool empty() const { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

  bool operator==(const BasicView& other) const {
    return dtype == other.dtype && offset == other.offset && shape == other.shape &&
           strides == other.strides;
  }
};

using View = BasicView<int64_t>;

template <class Int>
struct BasicByteRange {
  Bytes<Int> begin = 0;
  Bytes<Int> end = 0;

  Bytes<Int> size() const { return end - begin; }

  bool overlaps(BasicByteRange other) const {
    using std::max, std::min;
    return max(begin, other.begin) < min(end, other.end);
  }
};

using ByteRange = BasicByteRange<int64_t>;

/// The product, or size_limit if it is as large as that, whatever its sign.
inline int64_t bounded_product(int64_t a, int64_t b) {
  int64_t product = 0;
  const bool fits =
      !product_overflows(a, b, product) && product < size_limit && product > -size_limit;
  return fits ? product : size_limit;
}

namespace view_detail {

/// `unit` times the extents. Zero extents are left out of the check, so that an empty tensor's
/// strides fit too.
template <class Int>
Int checked_volume(const BasicDims<Int>& shape, int64_t unit) {
  Int volume = unit;
  bool empty = false;
  for (const Int extent : shape) {
    if (extent > 0) {
      volume = bounded_product(volume, extent);
    } else if (extent == 0) {
      empty = true;
    } else {
      fail(ErrorKind::invalid, "shape ", shape, " has a negative extent");
    }
  }
  if (volume >= size_limit)
    fail(ErrorKind::invalid, "shape ", shape, " is too large: its size overflows");
  return empty ? Int{0} : volume;
}

/// Bytes from the start of the lowest element to element (0, 0, ...), and from there to the end of
/// the highest.
template <class Int>
std::pair<Int, Int> reach_of(const BasicView<Int>& view) {
  const Int size = size_of(view.dtype);
  Int below = 0;
  Int above = size;
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    const Int step = bounded_product(view.strides[axis], size);
    const Int distance = bounded_product(step, view.shape[axis] - 1);
    if (step >= size_limit || distance >= size_limit)
      fail(ErrorKind::invalid, "strides ", view.strides, " overflow with shape ", view.shape);
    if (step < 0) {
      below -= distance;
    } else {
      above += distance;
    }
  }
  if (view.empty()) return {0, 0};
  return {below, above};
}

}  // namespace view_detail

/// Throws for a negative extent or a count past the size limit.
template <class Int = int64_t>
Int element_count(const BasicDims<Int>& shape) {
  return view_detail::checked_volume(shape, 1);
}

template <class Int = int64_t>
Bytes<Int> byte_count(DType dtype, const BasicDims<Int>& shape) {
  return Bytes<Int>(view_detail::checked_volume(shape, size_of(dtype)));
}

/// Row-major, from byte 0.
template <class Int = int64_t>
BasicView<Int> contiguous_view(DType dtype, const BasicDims<Int>& shape) {
  byte_count(dtype, shape);
  BasicView<Int> view{dtype, 0, shape, shape};
  Int stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    view.strides[axis] = stride;
    if (shape[axis] > 0) stride *= shape[axis];
  }
  return view;
}

/// Throws unless `view` is well formed and lies inside a buffer of `buffer_size` bytes. Everything
/// else that takes a view assumes that it passed.
template <class Int = int64_t>
void check_view(const BasicView<Int>& view, Bytes<Int> buffer_size) {
  byte_count(view.dtype, view.shape);
  if (view.offset % alignment_of(view.dtype) != 0) {
    fail(ErrorKind::invalid, "byte offset ", view.offset, " is not aligned for ", view.dtype);
  }
  const auto [below, above] = view_detail::reach_of(view);
  if (view.offset > buffer_size || Bytes<Int>(below) > view.offset ||
      Bytes<Int>(above) > buffer_size - view.offset) {
    fail(ErrorKind::invalid, "a view of ", view.dtype, view.shape, " with strides ", view.strides,
         " at byte ", view.offset, " lies outside its buffer of ", buffer_size, " bytes");
  }
}

/// Throws unless `size` bytes at `offset` lie inside the buffer.
ByteRange checked_range(uint64_t offset, uint64_t size, uint64_t buffer_size);

/// From the view's lowest byte to just past its highest.
template <class Int>
BasicByteRange<Int> footprint(const BasicView<Int>& view) {
  const auto [below, above] = view_detail::reach_of(view);
  return {view.offset - below, view.offset + above};
}

/// The view need not have been checked.
template <class Int>
bool is_contiguous(const BasicView<Int>& view) {
  Int stride = 1;
  for (size_t axis = view.rank(); axis-- > 0;) {
    if (view.shape[axis] > 1 && view.strides[axis] != stride) return view.empty();
    stride = bounded_product(stride, view.shape[axis]);
  }
  return true;
}

/// The axes, from the largest absolute stride to the smallest. Those of extent 1, whose strides
/// mean nothing, come first.
template <class Int>
Dims axes_by_stride(const BasicView<Int>& view) {
  using std::abs;
  Dims axes;
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    const auto* place = std::find_if(axes.begin(), axes.end(), [&](int64_t earlier) {
      const auto other = static_cast<size_t>(earlier);
      return view.shape[other] > 1 &&
             (view.shape[axis] <= 1 || abs(view.strides[other]) < abs(view.strides[axis]));
    });
    axes.insert(static_cast<size_t>(place - axes.begin()), static_cast<int64_t>(axis));
  }
  return axes;
}

/// False only if no two elements share bytes. Axes that interleave count as overlapping.
template <class Int>
bool may_overlap_itself(const BasicView<Int>& view) {
  using std::abs;
  if (view.empty()) return false;
  const Dims axes = axes_by_stride(view);
  Int covered = 1;
  for (size_t i = axes.size(); i-- > 0;) {
    const auto axis = static_cast<size_t>(axes[i]);
    if (view.shape[axis] <= 1) break;
    const Int stride = abs(view.strides[axis]);
    if (stride < covered) return true;
    covered += stride * (view.shape[axis] - 1);
  }
  return false;
}

/// Whether the elements fill the footprint, in any order.
template <class Int>
bool is_dense(const BasicView<Int>& view) {
  return footprint(view).size() == byte_count(view.dtype, view.shape) && !may_overlap_itself(view);
}

/// Whether the two step alike through memory, wherever they start.
template <class Int>
bool same_steps(const BasicView<Int>& a, const BasicView<Int>& b) {
  if (size_of(a.dtype) != size_of(b.dtype) || a.shape != b.shape) return false;
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

/// Whether each element of `a` occupies the same bytes as that element of `b`.
template <class Int>
bool same_placement(const BasicView<Int>& a, const BasicView<Int>& b) {
  return same_steps(a, b) && a.offset == b.offset;
}

}  // namespace gpud::core
