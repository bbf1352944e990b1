// Brings a product to the form of a Matmul, copying only the operands that BLAS cannot take.

#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"
#include "server/lowering/products.hpp"
#include "server/lowering/split_sums.hpp"

namespace gpud::core::server {
namespace {

constexpr int64_t least_part_of_k = 1024;

bool has_aligned_matrices(const Layout& view, int64_t alignment = row_alignment) {
  const auto layout = matrix_layout(view);
  return layout && has_aligned_rows(view, view.rank() - (layout->transposed ? 2 : 1), alignment);
}

bool is_transposed(const Layout& view) {
  const auto layout = matrix_layout(view);
  return layout && layout->transposed;
}

/// The default, unless the product is large enough in every direction to fill a tuned kernel's
/// tiles.
Candidate choose_kernel(const Builder& builder, const Factors& factors) {
  if (builder.limits().portable_dtypes.contains(factors.dtype)) return {.is_portable = true};
  const Extents& c = factors.c.shape();
  const Term outputs = element_count(c);
  const bool has_one_b =
      element_count(without_repeated_matrices(factors.b.view).shape.without_last(2)) == 1;
  const Term width = min(has_one_b ? outputs / c.back() : c[c.size() - 2], c.back());
  const Term depth = factors.a.shape().back();
  // Matrix units are quicker even on a tile that is mostly empty.
  const int64_t least_width = size_of(factors.dtype) == 2 ? 2 : 32;
  if (width < least_width || depth < 32 || outputs < (int64_t{1} << 21) / depth) return {};
  // Fewer results are enough where k is long enough to split.
  const int64_t parts = depth >= 8 * least_part_of_k ? 4 : depth >= 4 * least_part_of_k ? 2 : 1;
  const bool is_wide = width > 192;  // from where small tiles are padded to 256 too
  const bool is_large = is_wide && outputs >= int64_t{2048} * 2048 / parts;
  if (is_large || (is_wide && outputs >= int64_t{1024} * 1024)) {
    const Candidate& kernel = builder.kernel_for({Workload::Kind::large_matmul, factors.dtype});
    if (is_large || kernel.least_columns < kernel.tile_columns) return kernel;
  }
  return builder.kernel_for({Workload::Kind::small_matmul, factors.dtype});
}

/// The first rows and columns of each matrix, as many as `shape` has.
Operand corner(const Operand& matrices, const Extents& shape) {
  const size_t last = shape.size() - 1;
  return matrices.part(last - 1, 0, shape[last - 1]).part(last, 0, shape[last]);
}

/// `input`, converted to `dtype` and widened with zeros to `shape`, as matrices that the device
/// multiplies.
Operand as_factor(Builder& builder, const Operand& input, DType dtype, const Extents& shape,
                  bool aligns) {
  const DType stored =
      builder.limits().matmul_dtypes.contains(dtype) ? dtype : accumulator_of(dtype);
  const Layout& view = input.view;
  if (view.dtype == dtype && dtype == stored && view.shape == shape &&
      (aligns ? has_aligned_matrices(view) : matrix_layout(view).has_value())) {
    return input;
  }
  const bool turns = is_transposed(view);
  const auto as_stored = [&](const Layout& matrices) {
    return turns ? transposed(matrices) : matrices;
  };
  const size_t last = view.rank() - 1;
  const Layout distinct = as_stored(without_repeated_matrices(view));
  const Extents wide =
      distinct.shape.with_last({shape[turns ? last : last - 1], shape[turns ? last - 1 : last]});
  const Operand copy =
      aligns ? builder.aligned_temporary(stored, wide) : builder.temporary(stored, wide);
  builder.assign(corner(copy, distinct.shape), Expression(input.with(distinct)).to(dtype));
  for (const size_t axis : {last - 1, last}) {
    const Term filled = distinct.shape[axis];
    builder.zero(copy.part(axis, filled, wide[axis] - filled));
  }
  return copy.with(broadcast_to(as_stored(copy.view), shape));
}

/// Whether a device with no kernel for 16-bit floats takes these as they are, for so few vectors.
bool is_thin(const Operand& matrices, Term vectors, DType dtype, const Limits& limits) {
  const DType stored = matrices.dtype();
  return (stored == DType::f16 || stored == DType::bf16) &&
         !limits.matmul_dtypes.contains(stored) && (dtype == stored || dtype == DType::f32) &&
         vectors <= Limits::most_thin_rows && matrix_layout(matrices.view);
}

/// The rows of `input`, rounded to `dtype`, as the vectors of a thin product.
Operand as_vectors(Builder& builder, const Operand& input, DType dtype) {
  const Operand floats = as_factor(builder, input, dtype, input.shape(), false);
  return floats.view.strides.back() == 1 ? floats
                                         : builder.copy_of_matrices(floats, DType::f32, false);
}

/// Whether the product can be computed in `c` itself.
bool can_hold_product(const Operand& c, const Operand& a, const Operand& b, const Limits& limits) {
  if (!matrix_layout(c.view)) return false;
  if (c.dtype() == accumulator_of(a.dtype())) return true;
  const size_t last = c.rank() - 1;
  return c.dtype() == a.dtype() && limits.matmul_dtypes.contains(a.dtype()) &&
         a.shape().back() <= longest_whole_depth(limits) && reaches_along(a.view, last, limits) &&
         reaches_along(b.view, last - 1, limits);
}

/// Rows that share one B make one tall matrix, which is much faster than many short ones.
void merge_batch_into_rows(std::vector<Layout>& views) {
  const size_t m_axis = views[0].rank() - 3;
  if (m_axis == 0) return;
  std::vector<Layout> merged = views;
  if (merged[0].shape[m_axis] == 1) {
    for (Layout& view : merged) view.strides[m_axis] = view.strides[m_axis - 1];
  }
  if (merged[2].strides[m_axis] != 0 || !can_merge_axes(merged, m_axis - 1, m_axis)) return;
  for (Layout& view : merged) {
    view.shape[m_axis] *= view.shape[m_axis - 1];
    view = remove_axis(view, m_axis - 1);
  }
  const auto c_layout = blas_layout(merged[0], m_axis - 1, m_axis);
  if (c_layout && !c_layout->transposed && blas_layout(merged[1], m_axis - 1, m_axis + 1))
    views = merged;
}

Node matmul_node(Operand c, Operand a, Operand b, const Candidate& kernel, const Limits& limits) {
  if (is_transposed(c.view)) {
    std::swap(a, b);
    for (Operand* matrices : {&c, &a, &b}) *matrices = matrices->turned();
  }
  const size_t m_axis = c.rank() - 2;
  std::vector views{insert_axis(c.view, m_axis + 2, a.shape().back()),
                    insert_axis(a.view, m_axis + 1, c.shape().back()),
                    insert_axis(transposed(b.view), m_axis, c.shape()[m_axis])};
  simplify_axes(views, 0, 3);
  merge_batch_into_rows(views);
  if (views[0].rank() == 3) {
    for (Layout& view : views) view = insert_axis(view, 0);
  }
  return {.kind = Matmul{.kernel = kernel.number, .is_portable = kernel.is_portable},
          .own = {c.with(views[0]), a.with(views[1]), b.with(views[2])},
          .after = Elementwise::storing_result(c.with(views[0]), c.dtype()),
          .takes_after = limits.folds_epilogues && kernel.alignment == Alignment::none,
          .output_alignment = kernel.alignment >= Alignment::all ? result_alignment(c.dtype()) : 1};
}

/// About what the default kernel's groups compute.
Candidate estimated_tiles(const Extents& c) {
  const int64_t side = min(c[c.size() - 2], c.back()) > 64 ? 128 : 32;
  return {.tile_rows = side, .tile_columns = side, .least_columns = side};
}

/// The length of k's parts. What they leave over takes a launch of its own, so that is little.
Term part_of_k(const Factors& factors, const Candidate& kernel, const Limits& limits) {
  constexpr int64_t unit = 64;
  const Extents& c = factors.c.shape();
  const Term depth = factors.a.shape().back();
  const bool is_ours = kernel.tile_rows > 0 || kernel.is_portable || limits.folds_epilogues;
  if (!is_ours || c.size() + 2 > max_rank || element_count(c.without_last(2)) > 1) return depth;
  const Candidate tiles = kernel.tile_rows > 0 ? kernel : estimated_tiles(c);
  const Term groups =
      divide_up(c[c.size() - 2], tiles.tile_rows) * divide_up(c.back(), tiles.least_columns);
  // A part must outlast the launch that adds it to the others.
  const int64_t least = !kernel.uses_matrix_units    ? least_part_of_k / 8
                        : 4 * groups <= limits.cores ? least_part_of_k / 4
                                                     : least_part_of_k;
  if (depth < 2 * least) return depth;
  const Term units = divide_up(depth, unit);
  const int64_t sharing =
      std::clamp<int64_t>(groups_in_core(tiles), 1, kernel.uses_matrix_units ? 2 : 8);
  // More groups on a core gain less than the first, and so need longer parts.
  const int64_t wanted = std::max(
      parts_to_fill(limits, groups, std::max<int64_t>(sharing / 2, 1), units, least / unit),
      parts_to_fill(limits, groups, sharing, units, 4 * least / unit));
  if (wanted == 1) return depth;
  const int64_t equal = equal_parts(units, wanted);
  const int64_t alignment =
      kernel.alignment == Alignment::none ? 1 : row_alignment / size_of(factors.dtype);
  return depth / (2 * equal > wanted ? equal : wanted) / alignment * alignment;
}

void multiply_with(Builder& builder, const Factors& factors, const Candidate& kernel) {
  auto [c, a, b, dtype, is_fast] = factors;
  const Limits& limits = builder.limits();
  const int64_t unit =
      kernel.alignment == Alignment::all_and_lengths ? row_alignment / size_of(dtype) : 1;
  const bool has_rows_along_m = unit > 1 && (is_transposed(a.view) || is_transposed(c.view));
  const Term m = round_up(c.shape()[c.rank() - 2], has_rows_along_m ? unit : 1);
  const Term n = round_up(c.shape().back(), unit);
  const Term k = round_up(a.shape().back(), unit);
  if (is_thin(b, m, dtype, limits)) {
    a = as_vectors(builder, a, dtype);
  } else if (is_thin(a, n, dtype, limits)) {
    b = as_vectors(builder, b.turned(), dtype).turned();
  } else {
    const bool aligns = kernel.alignment != Alignment::none;
    a = as_factor(builder, a, dtype, c.shape().with_last({m, k}), aligns);
    b = as_factor(builder, b, dtype, c.shape().with_last({k, n}), aligns);
  }

  const Extents wide = c.shape().with_last({m, n});
  const bool aligns_output = kernel.alignment >= Alignment::all;
  const bool holds = can_hold_product(c, a, b, limits);
  if (holds && wide == c.shape() &&
      (!aligns_output || has_aligned_matrices(c.view, result_alignment(c.dtype())))) {
    builder.add(matmul_node(c, a, b, kernel, limits));
    return;
  }
  const DType stored = holds ? c.dtype() : accumulator_of(a.dtype());
  const Operand product =
      aligns_output ? builder.aligned_temporary(stored, wide) : builder.temporary(stored, wide);
  builder.add(matmul_node(product, a, b, kernel, limits));
  builder.assign(c, corner(product, c.shape()));
}

}  // namespace

void multiply_matrices(Builder& builder, const Factors& factors) {
  const Candidate kernel = choose_kernel(builder, factors);
  const Term depth = factors.a.shape().back();
  const Term length = part_of_k(factors, kernel, builder.limits());
  if (length == depth) {
    multiply_with(builder, factors, kernel);
    return;
  }
  const int64_t whole = (depth / length).pinned();
  const Term rest = depth - whole * length;
  const auto multiply_parts = [&](const Operand& sums, Term first, Term count, int64_t parts) {
    const auto cut = [&](const Operand& rows) {
      return in_parts_of_k(rows.part(rows.rank() - 1, first, count), parts);
    };
    multiply_with(builder, {sums, cut(factors.a), cut(factors.b.turned()).turned(), factors.dtype},
                  kernel);
  };
  const auto multiply_all = [&](const Operand& sums) {
    multiply_parts(sums.part(0, 0, whole), 0, depth - rest, whole);
    if (rest > 0) multiply_parts(sums.part(0, whole, 1), depth - rest, rest, 1);
  };
  builder.assign(factors.c, sum_of_parts(builder, accumulator_of(factors.dtype), factors.c.shape(),
                                         rest > 0 ? whole + 1 : whole, multiply_all));
}

}  // namespace gpud::core::server
