#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"
#include "server/lowering/products.hpp"

namespace gpud::core::server {
namespace {

/// For more, a tile that takes the vectors together is quicker than reading the matrix for each.
constexpr int64_t most_sharing_vectors = 16;

/// A vendor's library shares a long k among its groups, and is a little quicker on a huge matrix.
/// Below these, ours is as quick, and takes in the work around it.
constexpr int64_t deep_for_library = 16384;
constexpr int64_t large_for_library = int64_t{1} << 26;
constexpr int64_t large_across_k_for_library = int64_t{1} << 22;

/// Whether the kernel's own conversion gives what converting to `dtype` would.
bool is_taken_as_it_is(DType given, DType dtype) {
  return given == dtype || (dtype == DType::f32 && accumulator_of(given) == DType::f32);
}

bool is_widened(DType given, DType dtype) {
  return given != dtype && is_taken_as_it_is(given, dtype);
}

/// A small matrix is in the cache for all vectors but the first. To read it again is quicker than a
/// launch for the work after a product, and far quicker than more launches to convert the factors.
bool may_read_again(const Operand& matrices, Term vectors, DType dtype) {
  const int64_t most = int64_t{1} << (is_widened(matrices.dtype(), dtype) ? 24 : 22);
  const size_t last = matrices.rank() - 1;
  return vectors <= most_sharing_vectors &&
         (vectors - 1) * matrices.shape()[last - 1] * matrices.shape()[last] <= most;
}

/// The matrices are [batch..., rows, k], and so are the vectors, with one row.
bool suits_vectors(const Operand& matrices, const Operand& vectors, DType dtype,
                   const Limits& limits) {
  const size_t last = matrices.rank() - 1;
  const Term distinct =
      element_count(without_repeated_matrices(matrices.view).shape.without_last(2));
  const Term sharing = element_count(vectors.shape().without_last(2)) / distinct;
  const bool widens = is_widened(matrices.dtype(), dtype);
  if (sharing > most_sharing_vectors ||
      (!widens && distinct == 1 && !may_read_again(matrices, sharing, dtype))) {
    return false;
  }
  const bool has_library = !limits.folds_epilogues && !limits.portable_dtypes.contains(dtype) &&
                           info(dtype).category == Category::floating;
  if (!has_library || widens) return true;
  const Term depth = matrices.shape()[last];
  return depth <= deep_for_library &&
         depth * matrices.shape()[last - 1] <
             (matrices.view.strides[last] == 1 ? large_for_library : large_across_k_for_library);
}

/// Whether to take each row of A as a vector. Matrix units would not fill a tile with so few.
bool has_few_rows(const Factors& factors, const Limits& limits) {
  constexpr int64_t least_depth = 64;  // a shorter row leaves most of its threads idle
  const auto& [c, a, b, dtype, is_fast] = factors;
  const size_t last = c.rank() - 1;
  const Term rows = c.shape()[last - 1];
  const bool gains = is_widened(b.dtype(), dtype) ||
                     (b.dtype() == dtype && limits.folds_epilogues &&
                      element_count(c.shape().without_last(2)) == 1 &&
                      b.shape()[last - 1] >= least_depth && b.view.strides[last - 1] == 1);
  return gains && c.rank() + 1 < max_rank && min(rows, c.shape()[last]) > 1 &&
         may_read_again(b, rows, dtype);
}

}  // namespace

bool multiply_by_vectors(Builder& builder, const Factors& factors) {
  const auto& [c, a, b, dtype, is_fast] = factors;
  const size_t last = c.rank() - 1;
  if (!builder.limits().has_matvec) return false;
  if (has_few_rows(factors, builder.limits())) {
    const Term rows = c.shape()[last - 1];
    return multiply_by_vectors(
        builder, {c.expanded(last), a.expanded(last), b.expanded(last - 1, rows), dtype});
  }
  const bool is_row = c.shape()[last - 1] == 1;
  if (!is_row && c.shape()[last] != 1) return false;
  Operand matrices = is_row ? b.turned() : a;
  Operand vectors = is_row ? a : b.turned();
  const Operand output = is_row ? c.turned() : c;
  if (!suits_vectors(matrices, vectors, dtype, builder.limits())) return false;

  if (!is_taken_as_it_is(matrices.dtype(), dtype) || !matrix_layout(matrices.view))
    matrices = builder.copy_of_matrices(matrices, dtype, false);
  if (!is_taken_as_it_is(vectors.dtype(), dtype)) vectors = builder.copy_of(vectors, dtype);

  const auto node_for = [&](const Operand& sums) {
    std::vector views{broadcast_to(sums.view, matrices.shape()), matrices.view,
                      broadcast_to(vectors.view, matrices.shape())};
    simplify_axes(views, 0, 2);
    const DType result = sums.dtype() == dtype ? dtype : accumulator_of(dtype);
    return Node{.kind = Matvec{result},
                .shape = views[0].shape,
                .own = {matrices.with(views[1])},
                .before = Elementwise::loading(vectors.with(views[2])),
                .after = Elementwise::storing_result(sums.with(views[0]), result)};
  };
  if (Node node = node_for(output); can_launch(node, builder.limits())) {
    builder.add(std::move(node));
    return true;
  }
  const Operand sums = builder.temporary(accumulator_of(dtype), output.shape());
  builder.add(node_for(sums));
  builder.assign(output, sums);
  return true;
}

}  // namespace gpud::core::server
