#pragma once

// The primitive computations that every op lowers to. The planner makes tasks, and the kernels and
// backends run them; they never go on the wire.

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "protocol/ops/ops.hpp"
#include "protocol/tensor/view.hpp"

namespace gpud::core {

/// With these, a kernel's arguments fit the 1,024 bytes that OpenCL guarantees.
constexpr size_t max_task_operands = 14;
constexpr size_t max_map_constants = 16;

/// One element-wise op of an expression, rounded to `dtype`. Arguments already have `dtype`, except
/// that of astype. A step whose op is a reduction is a fold: it combines its argument along the
/// last axis, in the output's accumulator type.
struct Step {
  Op op;
  DType dtype;
  std::array<uint8_t, max_elementwise_arity> arguments;
};

struct Constant {
  DType dtype;
  uint64_t bits;
};

/// Writes the last value of an expression to each element of the output. Values are numbered with
/// the inputs first, then the constants, then the steps. Without steps there is one value, and its
/// bits are copied.
struct Map {
  std::vector<Constant> constants;
  std::vector<Step> steps;

  bool folds() const;
};

/// Folds the last axis of the one input, in the accumulator type of the output's dtype.
struct Reduce {
  Op op;
};

/// A gather or scatter. The operands are the output, the source and i32 indices. For each position
/// of the other axes, it copies the one element along the last axis that the index names, if any.
/// There is at least one other axis, and no two positions write to one place.
struct Pick {
  int64_t first = 0;  // the index of the last axis's first element
};

/// One of the kernels that a device offers for tuning, or 0 for its default.
using KernelNumber = uint8_t;

/// The axes are [batch..., m, n, k] and the operands C, A, B. A and B share a dtype; C has that or
/// its accumulator. Each matrix has a BlasLayout, and C's is not transposed.
struct Matmul {
  static constexpr size_t own_operands = 3;

  bool accumulate = false;  // add to C, which then has the accumulator type

  /// If it has steps, it is then applied to C in place. Its inputs are C and the further operands.
  Map epilogue;

  // These are chosen for the whole product, so that its slices all sum in one order.
  bool is_matvec = false;  // m or n is 1
  KernelNumber kernel = 0;
  bool is_portable = false;  // a vendor's library may not stand in for the default kernel
};

constexpr int max_attention_features = 128;

/// Unmasked attention, for a device that has a kernel for it. The axes are three of heads, then the
/// queries, keys and features. The operands are the output, Q, K and V, with aligned rows of
/// features.
struct Attention {
  static constexpr size_t query_axis = 3, key_axis = 4, feature_axis = 5;

  KernelNumber kernel;
  float scale;
  std::optional<int64_t> causal_offset;  // query i sees the keys up to i + this
};

/// Writes the values of the one input's quantized blocks, along the last axis.
struct Decode {};

/// Dot products of quantized rows with a few vectors, in f32. The last axes are the rows, the
/// blocks and their values, and there is another. The operands are the output, the rows, whose
/// blocks are neighbours, and the vectors, which are aligned and contiguous.
struct BlockProduct {};

struct Task {
  std::variant<Map, Reduce, Pick, Matmul, Attention, Decode, BlockProduct> kind;

  /// The output, then the inputs. All have the task's shape, which is not empty, with stride 0
  /// along any axis that they do not depend on. An input overlaps the output only in a Map without
  /// folds, and there only with the same placement.
  std::vector<View> operands;

  /// So many of a Map's last operands have no memory. Each is a view of the i32s 0, 1, 2, ...
  size_t counters = 0;

  const Dims& shape() const { return operands.front().shape; }
  size_t stored_operands() const { return operands.size() - counters; }

  /// The Map or the epilogue; null for other kinds.
  const Map* expression() const;
};

/// Kernels address an operand from a multiple of this, which meets every API's alignment rule.
constexpr uint64_t binding_alignment = 256;

/// The bytes that a kernel is given for `view`: its footprint, widened to aligned ends.
ByteRange binding_of(const View& view);

/// Whether the view, which need not be valid, is laid out and aligned as a new tensor is.
bool is_like_new(const View& view);

/// The bytes of the widest loads.
constexpr int64_t row_alignment = 16;

/// Whether the elements along `axis` are neighbours, and each such row starts at a multiple of
/// that.
bool has_aligned_rows(const View& view, size_t axis, int64_t alignment = row_alignment);

/// Where matrix units store a result themselves, its rows start at multiples of eight elements.
inline int64_t result_alignment(DType dtype) {
  return 8 * size_of(dtype);
}

/// Whether no other axis has elements closer together than the last one's.
bool last_axis_is_innermost(const View& view);

/// A matrix as BLAS takes it: row-major, or the transpose of a row-major one.
struct BlasLayout {
  bool transposed;
  int64_t leading;  // elements from one stored row to the next
};

/// The layout of the matrix that two axes of `view` span, if BLAS can take it.
std::optional<BlasLayout> blas_layout(const View& view, size_t row_axis, size_t column_axis);

/// A Matmul task as backends get it, with one batch axis.
struct MatmulProblem {
  static constexpr size_t batch_axis = 0, m_axis = 1, n_axis = 2, k_axis = 3;

  struct Matrix {
    DType dtype;
    uint64_t offset;
    int64_t batch_stride;
    BlasLayout layout;
  };

  explicit MatmulProblem(const Task& task);

  int64_t batch, m, n, k;
  Matrix c, a, b;
  bool accumulate;
};

}  // namespace gpud::core
