#pragma once

// The primitive computations that every op lowers to. A graph makes tasks, and the kernels and
// backends run them; they never go on the wire.

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/tasks/formula.hpp"
#include "kernels/tasks/layouts.hpp"
#include "kernels/tasks/user_code.hpp"
#include "protocol/tensor/view.hpp"

namespace gpud::core {

/// With these, a kernel's arguments fit the 1,024 bytes that OpenCL guarantees.
constexpr size_t max_task_operands = 14;
constexpr size_t max_task_constants = 16;
constexpr size_t max_skeleton_parameters = 21;

/// Fewer operands fit beside the extents and strides of many axes.
constexpr size_t most_operands(size_t axes) {
  constexpr size_t words =
      1024 / sizeof(int32_t) - 2 * max_task_constants - max_skeleton_parameters;
  constexpr size_t beside_strides = 4;  // an operand's address, and two offsets
  return std::min(max_task_operands, (words - axes) / (axes + beside_strides));
}
static_assert(most_operands(max_rank + 1) >= 4, "`where` must fit a kernel");

/// A kernel that decodes such blocks is given the codebooks too, which count as an operand.
constexpr bool has_codebook(DType dtype) {
  return dtype >= DType::iq1_s && dtype <= DType::iq3_s;
}

/// Evaluates `after` at each element. Only here and in a staged vector may a formula have folds.
struct Map {};

/// Folds the last value of `before` along the last axis. That value may have any dtype, and is
/// converted to accumulator_of(dtype). `after` is evaluated once for each row, and its result has
/// `dtype`. Threads share a row if the first operand that `before` loads with a stride along the
/// last axis has last_axis_is_innermost(), or if there is none.
struct Reduce {
  Op op;
  DType dtype;
  bool keeps_negative_zero = false;  // a sum starts from -0, which adding changes nothing

  float identity() const { return keeps_negative_zero ? -0.0F : info(op).identity; }
};

/// Running sums of the last value of `before`, which has `dtype`, an accumulator's. They run along
/// the last axis, and start afresh in each chunk of it. `after` is evaluated for each element, with
/// its sum as the result. Threads share a chunk by the rule of a Reduce.
struct Scan {
  static constexpr size_t carry_slot = 1;

  Op op;  // sum, or prod for running products
  DType dtype;
  int64_t chunk;
  /// The carries have `dtype`, and their own last extent. Each is added to the sums of one chunk.
  bool has_carries = false;
  int64_t bare_chunks = 1;  // that come before the one with the first carry

  float identity() const { return op == Op::sum ? -0.0F : info(op).identity; }
};

/// Which values a Rank puts first.
enum class Order : uint8_t {
  descending,          // NaN is above everything
  ascending,           // likewise
  ascending_from_nan,  // NaN is below everything
};

/// A stable sort of each chunk of operand 1's last axis, of which the first `keep` values are kept.
/// Those of one chunk after another make the task's last axis, so the inputs have their own last
/// extent. The last chunk may be short, even of `keep`.
///
/// `after` is evaluated for each, with the value as its result. Its position is the element of
/// operand 2, an i32, that lay beside it; or without that operand, its index in operand 1.
struct Rank {
  static constexpr size_t value_slot = 1, position_slot = 2;

  Order order;
  int64_t chunk;  // at most Limits::max_merged runs, or unless `keep` is 1, Limits::max_sorted
  int64_t keep;
  int64_t run = 1;  // a chunk is made of runs of this length, which are sorted already
  bool has_positions = false;

  // For slices. Only a merge is ever cut within a chunk.
  int64_t first = 0;    // the index of operand 1's first element
  int64_t skipped = 0;  // what the first chunk keeps before the task's first element

  bool merges() const { return run > 1; }
};

/// A gather or scatter. Operand 1 is i32 indices. For each position of the other axes, it evaluates
/// `after` at the one element of the last axis that the index names, if any. There is at least one
/// other axis. What two positions write to one place is undefined, unless a flag below says.
struct Pick {
  static constexpr size_t report_slot = 2;

  // For slices: the elements of the whole last axis that come before this one's, and after.
  int64_t first = 0, left_over = 0;

  /// An index out of range names the nearest element. For devices without Limits::picks_in_order.
  bool clips = false;
  /// It needs `clips`. The indices are a client's: they may be i64, of which the low word counts,
  /// and a negative one counts from the end. The memory from the first index to the last is copied
  /// to operand 2, which has their dtype and strides. No stride may be negative.
  bool reports = false;

  /// The one store is of an i32 that is not negative, and it only ever raises what is there, which
  /// is not negative either. (An atomic maximum.)
  bool keeps_greatest = false;
  /// The positions take turns, so the last store stays. It needs Limits::picks_in_order.
  bool is_in_order = false;
  /// The one store adds to what is there. It must be in order.
  bool adds = false;
};

/// Sums terms into the bins that their indices name. The axes are [columns..., parts, bins, terms].
/// Operand 1 is the i32 indices, contiguous along the terms and the same for all bins and columns.
/// Operand 2 is the terms, which do not depend on the bin. `after` is evaluated for each bin of
/// each part, with its sum in `dtype`, an accumulator's. An empty bin has -0. For devices without
/// Limits::picks_in_order.
struct Tally {
  static constexpr size_t term_slot = 2, fixed_axes = 3;

  DType dtype;
  int64_t first = 0;  // the index of the first bin
};

/// One of the kernels that a device offers for tuning, or 0 for its default.
using KernelNumber = uint8_t;

/// The axes are [batch..., m, n, k] and the first operands C, A, B. A and B share a dtype; C has
/// that or its accumulator. Each matrix has a BlasLayout, and C's is not transposed.
///
/// The product is stored in C. Then, if there is an `after`, that is evaluated for each element of
/// C, with what was stored as its result; it may store to C again, and to other operands. So
/// nothing that it loads may overlap C. With an `after`, k is never cut.
struct Matmul {
  static constexpr size_t own_operands = 3;

  bool accumulate = false;  // add to C, which then has the accumulator type

  // These are chosen for the whole product, so that its slices all sum in one order.
  KernelNumber kernel = 0;
  bool is_portable = false;  // a vendor's library may not stand in for the default kernel
};

/// A matrix times a vector, for devices with Limits::has_matvec. The axes are [batch..., rows, k],
/// with any number of batch axes, even none. Operand 1 is the matrix, with stride 1 along the rows
/// or along k (or an extent of 1 there). The vector is operand 2, or else it is staged. Both are
/// converted to accumulator_of(dtype) as they are loaded, and may differ in dtype: an f16 matrix
/// with an f32 vector is the usual case. `after` is evaluated for each row, with a result of
/// `dtype`; outputs have any strides. k is cut only if `after` just stores the result to operand 0,
/// in the accumulator's type, and nothing is staged.
///
/// A staged vector is the last value of `before`, converted to f32, which each group works out once
/// in local memory. It may have folds along k, which makes a norm. Its operands have stride 0 along
/// the rows, the accumulator is f32, and k is at most Limits::max_staged. Staging changes the order
/// of no sum of the product.
struct Matvec {
  DType dtype;
  bool accumulate = false;  // add to operand 0
};

constexpr int max_attention_features = 256;

/// For devices with Limits::has_attention. The axes are two of key heads, then the query heads that
/// share one, the queries, stripes, keys and features. The first operands are the output, Q, K, V
/// and any mask. Each has its own last extent, which for all but the mask is a multiple of 8
/// features. K and V have aligned rows, or for the default kernel may be quantized. `after` is as
/// in a Matmul.
///
/// Stripes take tiles of the keys in turn, so that few queries can still fill a device. A striped
/// output is f32 and has no `after`. Its rows are sums that a Blend has yet to divide, and then a
/// tail that starts with their level and their total weight. A weight is exp(score - level).
struct Attention {
  static constexpr size_t sharer_axis = 2, query_axis = 3, stripe_axis = 4, key_axis = 5,
                          feature_axis = 6;
  static constexpr size_t mask_slot = 4;
  static constexpr int stripe_tail = 8;
  static constexpr int few_tuned_rows = 64;  // in the smallest tile of a tuned kernel

  KernelNumber kernel;
  int rows;  // of queries, that a group of the default kernel takes at most
  float scale;
  std::optional<int64_t> causal_offset;  // query i sees the keys up to i + this
  bool is_masked;
  bool is_striped;
  float cap;  // of the scaled products, or 0; only the default kernel has one
};

/// Finishes a striped Attention. The last axis is the stripes, and operands 1 to 3 are their sums,
/// levels and total weights. `after` is evaluated for each row, with an f32 result.
struct Blend {};

/// Operand 1 is quantized, and the last axes are its blocks and their values. `after` is evaluated
/// for each value, with an f32 result.
struct Decode {};

/// Dot products of quantized rows with a few vectors, in f32. The last axes are the rows, the
/// blocks and their values, and there is another. Operand 1 is the rows, whose blocks are
/// neighbours. The vector is operand 2 (f32, aligned, contiguous), or else staged as in a Matvec,
/// where k is the last two axes together: the operands of `before` can merge them. `after` is
/// evaluated for each row, with an f32 result.
struct BlockProduct {
  /// The vector may be rounded to 8-bit blocks, and an infinity in it may then give NaN. A staged
  /// one may also be as long as Limits::max_rounded.
  bool is_fast = false;
};

/// Quantized rows times many vectors, by a tuned kernel that may round the rows' values to f16. The
/// last axes are the vectors, the rows, the blocks and their values. Operand 1 is the rows, whose
/// blocks are neighbours, and operand 2 the vectors (f16, aligned, contiguous). `after` is
/// evaluated for each vector and row, with an f32 result.
struct BlockMatmul {
  KernelNumber kernel;
};

/// Folds each window of images, in f32. The axes are [batch, groups, a group's outputs, rows,
/// columns, a group's channels, a window's rows, its columns]. Operand 1 is the images, whose own
/// last two extents are their height and width, with stride 0 along the rows and columns. Operand 2
/// is any weights, of the same dtype, whose last three axes are dense. Beyond an image lie zeros,
/// or for a maximum -inf. `after` is evaluated for each output, row and column.
struct Window {
  static constexpr size_t group_axis = 1, output_axis = 2, row_axis = 3, column_axis = 4,
                          channel_axis = 5, summed_axes = 3;

  struct Side {
    int64_t first;  // where the first window starts; negative in the padding
    int64_t stride, dilation;
  };

  enum class Fold : uint8_t {
    maximum,
    sum,
    products,
    /// As a matmul, which needs Limits::has_window_tiles.
    tiled_products
  };

  Fold fold;
  std::array<Side, 2> sides;
  KernelNumber kernel = 0;  // for tiled products

  /// A tuned kernel's weights are in runs of so many channels, along their own last axis. The runs
  /// of one window follow each other, row by row, and channels past the last are zero. With long
  /// runs the channels are a multiple of that, and in the images they are aligned rows.
  int64_t packed_channels = short_run;
  static constexpr int64_t short_run = 8, long_run = 32;

  static bool has_weights(Fold fold) { return fold >= Fold::products; }
};

/// A run of a user's kernel, which is never cut and has no formulas. The operands are its tensors
/// in their order, each with its own shape. They are contiguous, and start at a multiple of
/// binding_alignment. One that is written overlaps only those with exactly its placement. The
/// constants are the grid, and then the scalars.
struct UserKernel {
  std::shared_ptr<const UserCode> code;
  KernelSetup setup;
};

struct Task {
  std::variant<Map, Reduce, Scan, Rank, Pick, Tally, Matmul, Matvec, Attention, Blend, Decode,
               BlockProduct, BlockMatmul, Window, UserKernel>
      kind;

  /// The first is an output. Then come those that the kind names, and the others in any order, with
  /// the counters last. All have the task's shape, which is not empty, with stride 0 along any axis
  /// that they do not depend on. No operand is both loaded and stored to. An output overlaps no
  /// other operand, except that one which only `after` loads may have exactly its placement (in a
  /// Pick, not even that).
  std::vector<View> operands;
  size_t counters = 0;
  /// If not 0, a BlockProduct or BlockMatmul has several matrices, along operand 1's own last axis.
  /// This operand is i32, and names the matrix of each vector, or of each of a BlockMatmul's
  /// batches. A batch whose index is -1 is skipped.
  size_t choice_slot = 0;
  std::vector<uint64_t> constants;  // bits; `before` and `after` share them
  Formula before;                   // it has no stores
  Formula after;  // it has at least one store; only a Matmul or Attention may lack it

  /// Further tasks of this kind, a Matvec or a BlockProduct, that run in the same launch. Each is a
  /// whole task without siblings, with the same vector (operand 2, or `before` and its operands and
  /// constants, are equal in value though their slots may differ) and the same extents but for the
  /// rows. Matrices may differ in dtype. Their memory follows this task's, in order. Counting the
  /// vector's operands once, all have at most Limits::max_operands stored operands and
  /// max_task_constants constants. There are at most two. To cut such a task is to part them first.
  std::vector<Task> siblings;
  /// Of a sibling: its `after` loads, row for row, what the task before it stores (gate, then up
  /// with SwiGLU). Then both have the same kind fields and shape, and their matrices the same dtype
  /// and strides. Otherwise siblings are independent.
  bool is_chained = false;

  const Dims& shape() const { return operands.front().shape; }
  size_t stored_operands() const { return operands.size() - counters; }
};

bool writes_operand(const Task& task, size_t slot);

/// Of a UserKernel: the threads along each axis.
Axes grid_of(const Task& task);

/// The task, then its siblings.
std::vector<const Task*> members_of(const Task& task);

/// Whether threads share each row of a Reduce, or each chunk of a Scan.
bool shares_rows(const Task& task);

/// Of a Scan or a Rank: the elements of the task's last axis that one chunk gives. Otherwise 0.
int64_t results_per_chunk(const Task& task);

/// Of a Scan or a Rank: how many chunks each row reaches into.
int64_t chunk_count(const Task& task);

/// Kernels address an operand from a multiple of this, which meets every API's alignment rule.
constexpr uint64_t binding_alignment = 256;

/// The bytes that a kernel is given for `view`: its footprint, widened to aligned ends.
ByteRange binding_of(const View& view);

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
