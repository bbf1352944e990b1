#pragma once

// What kernels and libraries ask of the way that an operand lies in memory.

#include <optional>

#include "protocol/tensor/view.hpp"

namespace gpud::core {

/// The bytes of the widest loads.
constexpr int64_t row_alignment = 16;

/// Whether the elements along `axis` are neighbours, and each such row starts at a multiple of
/// that.
template <class Int>
bool has_aligned_rows(const BasicView<Int>& view, size_t axis, int64_t alignment = row_alignment) {
  if (view.strides[axis] != 1) return false;
  for (size_t other = 0; other < view.rank(); ++other) {
    const Int step = view.strides[other] * size_of(view.dtype);
    if (other != axis && view.shape[other] > 1 && (step < 0 || step % alignment != 0)) return false;
  }
  return view.offset % alignment == 0;
}

/// Where matrix units store a result themselves, its rows start at multiples of eight elements.
inline int64_t result_alignment(DType dtype) {
  return 8 * size_of(dtype);
}

/// Whether no other axis has elements closer together than the last one's.
template <class Int>
bool last_axis_is_innermost(const BasicView<Int>& view) {
  using std::abs;
  for (size_t axis = 0; axis + 1 < view.rank(); ++axis) {
    const Int stride = view.strides[axis];
    if (view.shape[axis] > 1 && stride != 0 && abs(stride) < abs(view.strides.back())) return false;
  }
  return true;
}

/// A matrix as BLAS takes it: row-major, or the transpose of a row-major one.
template <class Int>
struct BasicBlasLayout {
  bool transposed;
  Int leading;  // elements from one stored row to the next
};

using BlasLayout = BasicBlasLayout<int64_t>;

/// The layout of the matrix that two axes of `view` span, if BLAS can take it. The stride of a
/// single row or column is free.
template <class Int>
std::optional<BasicBlasLayout<Int>> blas_layout(const BasicView<Int>& view, size_t row_axis,
                                                size_t column_axis) {
  for (const bool transposed : {false, true}) {
    const size_t outer = transposed ? column_axis : row_axis;
    const size_t inner = transposed ? row_axis : column_axis;
    const Int length = view.shape[inner];
    if (length > 1 && view.strides[inner] != 1) continue;
    if (view.shape[outer] == 1) return {{transposed, length}};
    if (view.strides[outer] >= length) return {{transposed, view.strides[outer]}};
  }
  return std::nullopt;
}

}  // namespace gpud::core
