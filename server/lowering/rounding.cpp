#include "server/lowering/rounding.hpp"

#include "kernels/tasks/axes.hpp"
#include "server/lowering/decoding.hpp"
#include "server/lowering/folds.hpp"
#include "server/lowering/products.hpp"

namespace gpud::core::server {
namespace {

/// A row's greatest magnitude becomes this, which is well within f16's range.
constexpr double scaled_peak = 0x1p15;

constexpr double greatest_bf16 = 0x1.fep127;

/// No quantized value is further from zero than this many times the greater of its block's factors.
constexpr double greatest_multiple = 0x1p12;

/// A row of zeros is scaled as if it held this.
constexpr double least_peak = 0x1p-100;

/// The greater magnitude of each block's f16 factors. protocol/tensor/ has the layouts.
Expression greater_factor(const Operand& blocks) {
  using enum DType;
  const auto is_among = [&](std::initializer_list<DType> dtypes) {
    return std::ranges::count(dtypes, blocks.dtype()) > 0;
  };
  const size_t axis = blocks.rank();
  const Operand units = blocks.as_units(axis);
  const auto magnitude = [&](int64_t from_edge) {
    const bool is_at_end = is_among({q2_k, q3_k, q6_k, tq1_0, tq2_0});
    const Term unit = is_at_end ? units.shape()[axis] - 1 - from_edge : Term(from_edge);
    const Operand factor = units.at(axis, unit);
    return Expression(Op::abs, {Expression(factor).to(f32)});
  };
  if (is_among({q4_1, q5_1, q2_k, q4_k, q5_k})) return {Op::maximum, {magnitude(0), magnitude(1)}};
  return magnitude(0);
}

Operand distinct_matrices(const Operand& matrices) {
  return matrices.with(without_repeated_matrices(matrices.view));
}

}  // namespace

bool has_matrix_units(const Builder& builder, DType half) {
  return builder.kernel_for({Workload::Kind::small_matmul, half}).uses_matrix_units;
}

Rounded round_rows(Builder& builder, const Operand& matrices, DType half) {
  if (matrices.dtype() == half) return {matrices};
  const Operand given = distinct_matrices(matrices);
  const Expression x = Expression(given).to(DType::f32);
  const Operand rows = builder.aligned_temporary(half, given.shape());
  if (half == DType::bf16) {
    const Expression clipped(Op::clip, {x, x.like(-greatest_bf16), x.like(greatest_bf16)});
    // NOLINTNEXTLINE(misc-redundant-expression): the difference is NaN unless x is finite.
    builder.assign(rows, clipped + (x - x));
    return {rows.broadcast(matrices.shape())};
  }
  const Folds folds(builder, DType::f32, AxisSet::only(given.rank() - 1), rows, {&given, 1});
  const Expression peak(Op::maximum, {folds.of(Op::max, {Op::abs, {x}}), x.like(least_peak)});
  const Operand scales = builder.temporary(DType::f32, given.shape().with_last({1}));
  // Each element of a row stores its scale, so that all this is one pass.
  builder.assign_together({{rows, x * (x.like(scaled_peak) / peak)},
                           {scales.broadcast(given.shape()), peak * x.like(1 / scaled_peak)}});
  return {rows.broadcast(matrices.shape()), scales};
}

Rounded round_blocks(Builder& builder, const Operand& blocks, DType half) {
  const size_t last = blocks.rank() - 1;
  const Extents shape =
      blocks.shape().with_last({blocks.shape()[last] * info(blocks.dtype()).block_length});
  if (half == DType::f16 && !has_f16_factors(blocks.dtype())) {
    const Operand values = builder.temporary(DType::f32, shape);
    decode(builder, values, blocks);
    return round_rows(builder, values, half);
  }
  const Operand rows = builder.temporary(half, shape);
  if (half == DType::bf16) {
    decode(builder, rows, blocks);
    return {rows};
  }
  const Expression factor =
      Folds(builder, DType::f32, AxisSet::only(last)).of(Op::max, greater_factor(blocks));
  const Expression peak(Op::maximum,
                        {factor * factor.like(greatest_multiple), factor.like(least_peak)});
  const Operand multipliers = builder.temporary(DType::f32, peak.shape());
  const Operand scales = builder.temporary(DType::f32, peak.shape());
  builder.assign_together(
      {{multipliers, peak.like(scaled_peak) / peak}, {scales, peak * peak.like(1 / scaled_peak)}});
  decode(builder, rows, blocks, multipliers);
  return {rows, scales};
}

void multiply_rounded(Builder& builder, const Operand& output, const Rounded& a, const Rounded& b) {
  const DType half = a.rows.dtype();
  if (!a.scales && !b.scales) {
    multiply(builder, output, a.rows, b.rows.turned(), half);
    return;
  }
  const Operand products = builder.temporary(DType::f32, output.shape());
  multiply(builder, products, a.rows, b.rows.turned(), half);
  builder.assign(output, rescaled(products, a, b));
}

Expression rescaled(const Operand& products, const Rounded& a, const Rounded& b) {
  if (!b.scales) return a.scales ? products * Expression(*a.scales) : products;
  const Expression across = b.scales->turned();
  if (!a.scales) return products * across;
  // With the smaller first, only a result that is too large overflows.
  return products * Expression(Op::minimum, {*a.scales, across}) *
         Expression(Op::maximum, {*a.scales, across});
}

}  // namespace gpud::core::server
