// A few rows each meet their own matrix. Many are sorted into tiles that share one. A kernel that
// can choose among the weights reads them in place, and for any other the chosen ones are copied.

#include "server/lowering/grouping.hpp"
#include "server/lowering/indices.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"
#include "server/lowering/pieces.hpp"
#include "server/lowering/products.hpp"
#include "server/lowering/quantized_products.hpp"
#include "server/lowering/rounding.hpp"

namespace gpud::core::server {
namespace {

/// Sorting takes the square of the rows, so it takes only so many at a time.
constexpr int64_t most_sorted_rows = 4096;

/// Fewer rows take less time than the launches that would sort them.
constexpr int64_t least_sorted_rows = 64;

constexpr int64_t copied_values_per_piece = int64_t{1} << 26;

struct IndexedProduct {
  Operand weights;
  DType dtype;
  bool is_fast;

  Term matrix_count() const { return weights.shape()[0]; }

  /// x and the output are matrices, with the axes of the indices before those.
  void multiply_by_copies(Builder& builder, const Operand& output, const Operand& x,
                          const Operand& indices) const {
    const Term values = weights.shape()[1] * x.shape().back();
    in_pieces(builder, indices.shape(), values, copied_values_per_piece, [&](const Piece& piece) {
      const Operand sums = piece.of(output);
      const Operand copies = builder.temporary(
          weights.dtype(), sums.shape().with_last({weights.shape()[1], weights.shape()[2]}));
      take_into(builder, copies, weights, 0, piece.of(indices));
      if (is_quantized(weights.dtype())) {
        multiply_quantized(builder, sums, piece.of(x), copies, is_fast);
      } else {
        multiply(builder, sums, piece.of(x), copies.turned(), dtype, is_fast);
      }
    });
  }

  /// Each of the output's rows is the product of the row of x that `sources` names. The kernel may
  /// be null.
  void multiply_sorted(Builder& builder, const Candidate* kernel, const Operand& output,
                       const Rounded& x, const Operand& sources, const Operand& indices) const {
    const Term rows = indices.shape()[0];
    const int64_t tile_rows = rows <= 12 * matrix_count()   ? 16
                              : rows <= 40 * matrix_count() ? 32
                                                            : 64;
    const Grouping grouping = group_in_tiles(builder, indices, sources, matrix_count(), tile_rows);
    const auto taken = [&](const Operand& from, const Operand& places) {
      Extents shape = places.shape();
      shape.push_back(from.shape().back());
      Operand result = builder.temporary(from.dtype(), shape);
      take_into(builder, result, from, 0, places);
      return result;
    };
    const Operand tiles = taken(x.rows, grouping.sources);
    const Operand products =
        kernel != nullptr
            ? multiply_tiles_by_chosen(builder, *kernel, tiles, grouping.indices, weights)
            : products_by_copies(builder, tiles, grouping.indices);
    const Operand by_row =
        builder.reshaped(products, {tiles.shape()[0] * tile_rows, output.shape().back()});
    const Expression sums = taken(by_row, grouping.places);
    builder.assign(output, x.scales ? sums * taken(*x.scales, sources) : sums);
  }

  Operand products_by_copies(Builder& builder, const Operand& tiles,
                             const Expression& indices) const {
    Operand products = builder.temporary(dtype, tiles.shape().with_last({weights.shape()[1]}));
    multiply_by_copies(builder, products, tiles,
                       builder.store({Op::maximum, {indices, indices.like(false)}}));
    return products;
  }

  void sort_and_multiply(Builder& builder, const Candidate* kernel, const Operand& output,
                         const Operand& x, const Operand& indices) const {
    const Operand distinct = x.with(without_repeats(x.view, 1));
    const Layout numbers = contiguous_view(DType::i32, distinct.shape().without_last(1));
    const Operand matrix =
        builder.reshaped(distinct, {element_count(numbers.shape), x.shape().back()});
    const Rounded rows =
        kernel != nullptr ? round_rows(builder, matrix, DType::f16) : Rounded{matrix};

    const Term count = element_count(indices.shape());
    const Operand sources =
        builder.reshaped(builder.store(Expression::counter(numbers.shape, numbers.strides))
                             .broadcast(indices.shape()),
                         {count});
    const Operand listed = builder.reshaped(indices, {count});
    const Operand results = builder.temporary(dtype, output.shape());
    const Operand by_row = builder.reshaped(results, {count, output.shape().back()});
    in_pieces(builder, {count}, 1, most_sorted_rows, [&](const Piece& piece) {
      multiply_sorted(builder, kernel, piece.of(by_row), rows, piece.of(sources), piece.of(listed));
    });
    builder.assign(output, results);
  }
};

}  // namespace

void lower_indexed_matmul(Builder& builder, const Call& call) {
  const IndexedProduct product{call.tensor(2), call.operand_dtype,
                               call.attributes->flag(AttributeKey::fast)};
  const Operand& output = call.output;
  const Operand indices = indices_in_range(builder, call, product.matrix_count())
                              .broadcast(output.shape().without_last(1));
  const Operand x =
      call.tensor(0).broadcast(output.shape().with_last({call.tensor(0).shape().back()}));
  if (output.view.empty() || x.view.empty()) {
    builder.zero(output);
    return;
  }

  const Term rows = element_count(indices.shape());
  const bool chooses = can_choose_among(product.weights, builder.limits());
  const bool are_many = rows >= least_sorted_rows && rows >= 2 * product.matrix_count();
  const Candidate* kernel =
      chooses && are_many ? block_tiles_for(builder, product.weights, product.is_fast) : nullptr;
  // Copying and decoding each matrix costs as much as many rows' products with it.
  if (kernel != nullptr || (are_many && (!chooses || rows >= 32 * product.matrix_count()))) {
    product.sort_and_multiply(builder, kernel, output, x, indices);
  } else if (chooses) {
    multiply_rows_by_chosen(builder, output, x, indices, product.weights, product.is_fast);
  } else {
    product.multiply_by_copies(builder, output.expanded(indices.rank()), x.expanded(indices.rank()),
                               indices);
  }
}

}  // namespace gpud::core::server
