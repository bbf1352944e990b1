#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"
#include "server/lowering/decoding.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/pieces.hpp"
#include "server/lowering/products.hpp"
#include "server/lowering/rounding.hpp"

namespace gpud::core::server {
namespace {

/// For more vectors, decoding the weight once for a matmul is quicker than decoding it for each.
constexpr int64_t most_vectors = 8;
constexpr int64_t values_per_piece = int64_t{1} << 24;

/// Matrix units need more rows at a time to fill the device.
constexpr int64_t rounded_values_per_piece = int64_t{1} << 26;

/// Each row of x meets each row of the weight. All three have one batch shape.
struct QuantizedProduct {
  Operand output, x, weight;
  bool is_fast;

  size_t last() const { return output.rank() - 1; }

  void multiply_in_kernel(Builder& builder) const {
    const Term vectors = x.shape()[last() - 1];
    const Term rows = output.shape().back();
    const Term blocks = weight.shape().back();
    const int64_t length = info(weight.dtype()).block_length;
    const Operand matrices = blocks == 1 || weight.view.strides.back() == 1
                                 ? weight
                                 : builder.copy_of_matrices(weight, weight.dtype(), false);
    const Operand floats = x.dtype() == DType::f32 && has_aligned_rows(x.view, last())
                               ? x
                               : builder.copy_of_matrices(x, DType::f32, false);
    std::vector views{output.expanded(last() + 1, blocks).expanded(last() + 2, length).view,
                      matrices.expanded(last() - 1, vectors).expanded(last() + 2, length).view,
                      floats.expanded(last(), rows).split(last() + 1, blocks, length).view};
    simplify_axes(views, 0, 3);
    if (views[0].rank() == 3) {
      for (Layout& view : views) view = insert_axis(view, 0);
    }
    builder.add({.kind = BlockProduct{is_fast},
                 .own = {matrices.with(views[1])},
                 .before = Elementwise::loading(floats.with(views[2])),
                 .after = Elementwise::storing_result(output.with(views[0]), DType::f32)});
  }

  /// Calls `lower` with the columns of the output, and the blocks, of some of the weight's rows.
  template <class Lower>
  void for_pieces(Builder& builder, int64_t values, const Lower& lower) const {
    const Operand distinct = weight.with(without_repeated_matrices(weight.view));
    const Term cost = element_count(distinct.shape().without_last(2)) * x.shape().back();
    in_pieces(builder, {output.shape().back()}, cost, values, [&](const Piece& rows) {
      lower(output.part(last(), rows.first[0], rows.count[0]),
            distinct.part(last() - 1, rows.first[0], rows.count[0]));
    });
  }

  void multiply_in_pieces(Builder& builder) const {
    const Operand floats = x.dtype() == DType::f32 ? x : builder.copy_of(x, DType::f32);
    for_pieces(builder, values_per_piece, [&](const Operand& columns, const Operand& blocks) {
      const Operand values =
          builder.temporary(DType::f32, blocks.shape().with_last({x.shape().back()}));
      decode(builder, values, blocks);
      multiply(builder, columns, floats, values.turned(), DType::f32);
    });
  }

  /// What matrix units take, if they may be used. bf16 needs no scales.
  std::optional<DType> half_type(const Builder& builder) const {
    for (const DType half : {DType::bf16, DType::f16}) {
      if (is_fast && has_matrix_units(builder, half)) return half;
    }
    return std::nullopt;
  }

  void multiply_in_rounded_pieces(Builder& builder, DType half) const {
    const Rounded rounded = round_rows(builder, x, half);
    for_pieces(builder, rounded_values_per_piece,
               [&](const Operand& columns, const Operand& blocks) {
                 multiply_rounded(builder, columns, rounded, round_blocks(builder, blocks, half));
               });
  }
};

}  // namespace

void lower_quantized_matmul(Builder& builder, const Call& call) {
  const bool is_vector = call.tensor(0).rank() == 1;
  const Operand output = is_vector ? call.output.expanded(call.output.rank() - 1) : call.output;
  const auto batched = [&](const Operand& given, Term rows) {
    return given.broadcast(output.shape().with_last({rows, given.shape().back()}));
  };
  const Term vectors = output.shape()[output.rank() - 2];
  const QuantizedProduct product{output, batched(call.tensor(0), vectors),
                                 batched(call.tensor(1), output.shape().back()),
                                 call.attributes->flag(AttributeKey::fast)};
  const Term depth = product.x.shape().back();
  const Limits& limits = builder.limits();
  if (depth == 0) {
    builder.zero(output);
  } else if (vectors <= most_vectors &&
             depth <= min(limits.max_depth, longest_run(DType::f32, 1, limits))) {
    product.multiply_in_kernel(builder);
  } else if (const std::optional<DType> half = product.half_type(builder)) {
    product.multiply_in_rounded_pieces(builder, *half);
  } else {
    product.multiply_in_pieces(builder);
  }
}

}  // namespace gpud::core::server
