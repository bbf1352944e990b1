#include "protocol/tensor/view.hpp"

#include <cstdlib>

namespace gpud::core {
namespace {

bool multiply_within_limit(int64_t a, int64_t b, int64_t& product) {
  return !__builtin_mul_overflow(a, b, &product) && product < size_limit && product > -size_limit;
}

/// `unit` times the extents. Zero extents are left out of the check, so that an empty tensor's
/// strides fit too.
int64_t checked_volume(const Dims& shape, int64_t unit) {
  int64_t volume = unit;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) fail(ErrorKind::invalid, "shape ", shape, " has a negative extent");
    empty = empty || extent == 0;
    if (!multiply_within_limit(volume, std::max<int64_t>(extent, 1), volume)) {
      fail(ErrorKind::invalid, "shape ", shape, " is too large: its size overflows");
    }
  }
  return empty ? 0 : volume;
}

/// Byte distances from element (0, 0, ...) to the start of the lowest and the end of the highest.
struct Reach {
  int64_t low;
  int64_t high;
};

Reach reach_of(const View& view) {
  const int64_t size = size_of(view.dtype);
  Reach reach{0, size};
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    int64_t step = 0;
    int64_t distance = 0;
    if (!multiply_within_limit(view.strides[axis], size, step) ||
        !multiply_within_limit(step, view.shape[axis] - 1, distance)) {
      fail(ErrorKind::invalid, "strides ", view.strides, " overflow with shape ", view.shape);
    }
    (distance < 0 ? reach.low : reach.high) += distance;
  }
  return view.empty() ? Reach{0, 0} : reach;
}

}  // namespace

int64_t element_count(const Dims& shape) {
  return checked_volume(shape, 1);
}

uint64_t byte_count(DType dtype, const Dims& shape) {
  return static_cast<uint64_t>(checked_volume(shape, size_of(dtype)));
}

View contiguous_view(DType dtype, const Dims& shape) {
  byte_count(dtype, shape);
  View view{dtype, 0, shape, shape};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    view.strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return view;
}

void check_view(const View& view, uint64_t buffer_size) {
  byte_count(view.dtype, view.shape);
  if (view.strides.size() != view.rank()) {
    fail(ErrorKind::invalid, "shape ", view.shape, " and strides ", view.strides,
         " differ in length");
  }
  if (view.offset % alignment_of(view.dtype) != 0) {
    fail(ErrorKind::invalid, "byte offset ", view.offset, " is not aligned for ", view.dtype);
  }
  const Reach reach = reach_of(view);
  if (view.offset > buffer_size || static_cast<uint64_t>(-reach.low) > view.offset ||
      static_cast<uint64_t>(reach.high) > buffer_size - view.offset) {
    fail(ErrorKind::invalid, "a view of ", view.dtype, view.shape, " with strides ", view.strides,
         " at byte ", view.offset, " lies outside its buffer of ", buffer_size, " bytes");
  }
}

ByteRange checked_range(uint64_t offset, uint64_t size, uint64_t buffer_size) {
  if (offset > buffer_size || size > buffer_size - offset) {
    fail(ErrorKind::invalid, size, " bytes at byte ", offset, " lie outside their buffer of ",
         buffer_size, " bytes");
  }
  return {offset, offset + size};
}

ByteRange footprint(const View& view) {
  const Reach reach = reach_of(view);
  return {view.offset + reach.low, view.offset + reach.high};
}

bool is_contiguous(const View& view) {
  uint64_t stride = 1;  // unsigned, since the view may be unchecked
  for (size_t axis = view.rank(); axis-- > 0;) {
    if (view.shape[axis] > 1 && static_cast<uint64_t>(view.strides[axis]) != stride)
      return view.empty();
    stride *= static_cast<uint64_t>(view.shape[axis]);
  }
  return true;
}

bool is_dense(const View& view) {
  return footprint(view).size() == byte_count(view.dtype, view.shape) && !may_overlap_itself(view);
}

bool may_overlap_itself(const View& view) {
  if (view.empty()) return false;
  const Dims axes = axes_by_stride(view);
  int64_t covered = 1;
  for (size_t i = axes.size(); i-- > 0;) {
    const auto axis = static_cast<size_t>(axes[i]);
    const int64_t stride = std::abs(view.strides[axis]);
    if (view.shape[axis] > 1 && stride < covered) return true;
    covered += stride * (view.shape[axis] - 1);
  }
  return false;
}

bool same_placement(const View& a, const View& b) {
  if (a.offset != b.offset || size_of(a.dtype) != size_of(b.dtype) || a.shape != b.shape) {
    return false;
  }
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

Dims axes_by_stride(const View& view) {
  const auto stride = [&](int64_t axis) {
    return std::abs(view.strides[static_cast<size_t>(axis)]);
  };
  Dims axes;
  for (int64_t axis = 0; axis < static_cast<int64_t>(view.rank()); ++axis) {
    const auto* place = std::find_if(axes.begin(), axes.end(),
                                     [&](int64_t other) { return stride(other) < stride(axis); });
    axes.insert(static_cast<size_t>(place - axes.begin()), axis);
  }
  return axes;
}

}  // namespace gpud::core
