#include "server/lowering/quantized_products.hpp"

#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"
#include "server/lowering/decoding.hpp"
#include "server/lowering/pieces.hpp"
#include "server/lowering/products.hpp"
#include "server/lowering/rounding.hpp"
#include "server/lowering/split_sums.hpp"

namespace gpud::core::server {
namespace {

/// For more vectors, decoding the weight once for a matmul is quicker than decoding it for each.
constexpr int64_t most_vectors = 8;
constexpr int64_t values_per_piece = int64_t{1} << 24;

/// Matrix units need more rows at a time to fill the device.
constexpr int64_t rounded_values_per_piece = int64_t{1} << 26;

/// Between these, a BlockMatmul is quicker than either.
constexpr int64_t least_tiled_vectors = 6;
constexpr int64_t most_tiled_vectors = 96;
constexpr int64_t least_tiled_part_of_k = 512;

/// A vendor's library is so quick on thin products that decoding for it pays sooner.
int64_t most_tiled_vectors_on(const Builder& builder) {
  const Candidate& kernel = builder.kernel_for({Workload::Kind::small_matmul, DType::bf16});
  return kernel.uses_matrix_units && kernel.tile_rows == 0 ? 64 : most_tiled_vectors;
}

bool has_whole_rows(const Operand& weight, const Limits& limits) {
  const Term depth = weight.shape().back() * info(weight.dtype()).block_length;
  return depth <= min(limits.max_depth, longest_run(DType::f32, 1, limits));
}

bool may_round(const Operand& weight, bool is_fast, const Limits& limits) {
  return is_fast && !limits.portable_dtypes.contains(weight.dtype());
}

/// Makes a product's matrix one of `weights`. The node has the first of them, and then the indices.
Node choosing(Node node, const Operand& weights) {
  Layout& matrices = node.own[0].view;
  matrices.shape[matrices.rank() - 1] = weights.shape()[0];
  matrices.strides[matrices.rank() - 1] = weights.view.strides[0];
  node.chooses = true;
  return node;
}

Operand first_of(const Operand& weights) {
  return weights.with(remove_axis(weights.view, 0));
}

/// All three have one batch shape.
Node tiled_node(const Candidate& kernel, const Operand& sums, const Operand& halves,
                const Operand& matrices) {
  const size_t axis = sums.rank();  // of the blocks
  const Term blocks = matrices.shape().back();
  const int64_t length = info(matrices.dtype()).block_length;
  return {.kind = BlockMatmul{kernel.number},
          .own = {matrices.expanded(axis - 2, sums.shape()[axis - 2]).expanded(axis + 1, length),
                  halves.expanded(axis - 1, sums.shape().back()).split(axis, blocks, length)},
          .after = Elementwise::storing_result(
              sums.expanded(axis, blocks).expanded(axis + 1, length), DType::f32)};
}

/// Each row of x meets each row of the weight. All three have one batch shape.
struct QuantizedProduct {
  Operand output, x, weight;
  bool is_fast;

  size_t last() const { return output.rank() - 1; }

  /// The weight, with each row's blocks as neighbours.
  Operand packed_weight(Builder& builder) const {
    return weight.shape().back() == 1 || weight.view.strides.back() == 1
               ? weight
               : builder.copy_of_matrices(weight, weight.dtype(), false);
  }

  /// Any `indices` have the axes of the vectors, and become the node's last own operand.
  Node product_node(Builder& builder, const std::optional<Operand>& indices = {}) const {
    const Term vectors = x.shape()[last() - 1];
    const Term rows = output.shape().back();
    const Term blocks = weight.shape().back();
    const int64_t length = info(weight.dtype()).block_length;
    const Operand matrices = packed_weight(builder);
    const Operand floats = x.dtype() == DType::f32 && has_aligned_rows(x.view, last())
                               ? x
                               : builder.copy_of_matrices(x, DType::f32, false);
    const auto over_k = [&](const Operand& by_row) {
      return by_row.expanded(last() + 1, blocks).expanded(last() + 2, length).view;
    };
    std::vector views{over_k(output),
                      matrices.expanded(last() - 1, vectors).expanded(last() + 2, length).view,
                      floats.expanded(last(), rows).split(last() + 1, blocks, length).view};
    if (indices) views.push_back(over_k(indices->expanded(last(), rows)));
    simplify_axes(views, 0, 3);
    if (views[0].rank() == 3) {
      for (Layout& view : views) view = insert_axis(view, 0);
    }
    Node node{.kind = BlockProduct{is_fast},
              .own = {matrices.with(views[1])},
              .before = Elementwise::loading(floats.with(views[2])),
              .after = Elementwise::storing_result(output.with(views[0]), DType::f32)};
    if (indices) node.own.push_back(indices->with(views[3]));
    return node;
  }

  /// Null if no BlockMatmul suits.
  const Candidate* tiles_for(const Builder& builder) const {
    const Term vectors = x.shape()[last() - 1];
    const bool suits = vectors >= least_tiled_vectors && output.rank() + 3 <= max_rank && is_fast &&
                       vectors <= most_tiled_vectors_on(builder);
    return suits ? block_tiles_for(builder, weight, is_fast) : nullptr;
  }

  void multiply_in_tiles(Builder& builder, const Candidate& kernel) const {
    const Term vectors = x.shape()[last() - 1];
    const Term rows = output.shape().back();
    const int64_t length = info(weight.dtype()).block_length;
    const Term groups = element_count(output.shape().without_last(2)) *
                        divide_up(vectors, kernel.tile_columns) * divide_up(rows, kernel.tile_rows);
    const Term blocks = weight.shape().back();
    const int64_t parts =
        equal_parts(blocks, parts_to_fill(builder.limits(), groups, groups_in_core(kernel), blocks,
                                          least_tiled_part_of_k / length));

    Rounded rounded = round_rows(builder, x, DType::f16);
    if (!has_aligned_rows(rounded.rows.view, last()))
      rounded.rows = builder.copy_of_matrices(rounded.rows, DType::f16, true);
    const Operand matrices = in_parts_of_k(packed_weight(builder), parts);
    const Operand products =
        sum_of_parts(builder, DType::f32, output.shape(), parts, [&](const Operand& sums) {
          builder.add(tiled_node(kernel, sums, in_parts_of_k(rounded.rows, parts), matrices));
        });
    builder.assign(output, rescaled(products, rounded, {}));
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

/// Rows that share one weight make one tall matrix, if their strides allow.
QuantizedProduct with_merged_batches(const QuantizedProduct& given) {
  const auto& [output, x, weight, is_fast] = given;
  if (element_count(without_repeated_matrices(weight.view).shape.without_last(2)) != 1)
    return given;
  std::vector views{output.view, x.view};
  simplify_axes(views, 0, 1);
  if (views[0].rank() != 2) return given;
  Operand matrix = weight;
  while (matrix.rank() > 2) matrix.view = remove_axis(matrix.view, 0);
  return {output.with(views[0]), x.with(views[1]), matrix, is_fast};
}

}  // namespace

void multiply_quantized(Builder& builder, const Operand& output, const Operand& x,
                        const Operand& weight, bool is_fast) {
  const auto batched = [&](const Operand& given, Term rows) {
    return given.broadcast(output.shape().with_last({rows, given.shape().back()}));
  };
  const Limits& limits = builder.limits();
  const QuantizedProduct product = with_merged_batches(
      {output, batched(x, output.shape()[output.rank() - 2]),
       batched(weight, output.shape().back()), may_round(weight, is_fast, limits)});
  if (x.shape().back() == 0) {
    builder.zero(output);
  } else if (const Candidate* tiles = product.tiles_for(builder)) {
    product.multiply_in_tiles(builder, *tiles);
  } else if (product.x.shape()[product.last() - 1] <= most_vectors &&
             has_whole_rows(weight, limits)) {
    builder.add(product.product_node(builder));
  } else if (const std::optional<DType> half = product.half_type(builder)) {
    product.multiply_in_rounded_pieces(builder, *half);
  } else {
    product.multiply_in_pieces(builder);
  }
}

bool can_choose_among(const Operand& weights, const Limits& limits) {
  const size_t operands = has_codebook(weights.dtype()) ? 5 : 4;
  return is_quantized(weights.dtype()) && operands <= limits.max_operands &&
         has_whole_rows(weights, limits) &&
         (weights.shape().back() == 1 || weights.view.strides.back() == 1) &&
         footprint(weights.view).size() + 2 * static_cast<int64_t>(binding_alignment) <=
             static_cast<int64_t>(max_span(weights.dtype(), limits));
}

void multiply_rows_by_chosen(Builder& builder, const Operand& output, const Operand& x,
                             const Operand& indices, const Operand& weights, bool is_fast) {
  const size_t axis = indices.rank();
  const Operand sums = output.expanded(axis);
  const Operand first = first_of(weights);
  const QuantizedProduct product{
      sums, x.expanded(axis),
      first.broadcast(sums.shape().with_last({first.shape()[0], first.shape()[1]})),
      may_round(weights, is_fast, builder.limits())};
  builder.add(choosing(product.product_node(builder, indices.expanded(axis)), weights));
}

const Candidate* block_tiles_for(const Builder& builder, const Operand& weights, bool is_fast) {
  const Limits& limits = builder.limits();
  if (!may_round(weights, is_fast, limits) || !has_whole_rows(weights, limits)) return nullptr;
  const Candidate& kernel = builder.kernel_for({Workload::Kind::block_matmul, DType::f16});
  return kernel.number != 0 ? &kernel : nullptr;
}

Operand multiply_tiles_by_chosen(Builder& builder, const Candidate& kernel, const Operand& x,
                                 const Operand& indices, const Operand& weights) {
  Operand sums = builder.temporary(DType::f32, x.shape().with_last({weights.shape()[1]}));
  Node node = tiled_node(kernel, sums, x, first_of(weights).expanded(0, x.shape()[0]));
  Operand spread = indices;
  for (const Term extent : std::span(node.own[1].shape()).subspan(1))
    spread = spread.expanded(spread.rank(), extent);
  node.own.push_back(spread);
  builder.add(choosing(std::move(node), weights));
  return sums;
}

}  // namespace gpud::core::server
