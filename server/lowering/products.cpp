#include "server/lowering/products.hpp"

#include "server/lowering/rounding.hpp"

namespace gpud::core::server {
namespace {

/// Rounding f32 factors takes a pass over each, which pays only if they are used this often.
constexpr int64_t least_rounded_extent = 128;

/// The type that a fast product's factors are rounded to, if any. One that has 16 bits decides.
std::optional<DType> half_for(const Builder& builder, const Factors& factors) {
  const DType a = factors.a.dtype();
  const DType b = factors.b.dtype();
  if (!factors.is_fast || factors.dtype != DType::f32) return std::nullopt;
  const auto is_half = [](DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; };
  if (a == DType::f32 && is_half(b)) return b;
  if (b == DType::f32 && is_half(a)) return a;
  const Extents& c = factors.c.shape();
  if (a == DType::f32 && b == DType::f32 &&
      min(c[c.size() - 2], c.back()) >= least_rounded_extent &&
      has_matrix_units(builder, DType::f16)) {
    return DType::f16;
  }
  return std::nullopt;
}

}  // namespace

void multiply(Builder& builder, const Operand& output, const Operand& a, const Operand& b,
              DType dtype, bool is_fast) {
  if (a.shape().back() == 0) {
    builder.zero(output);
    return;
  }
  Operand c = output;
  if (b.rank() == 1) c = c.expanded(c.rank());
  if (a.rank() == 1) c = c.expanded(c.rank() - 1);
  const auto batched = [&](const Operand& given, size_t missing_axis) {
    const Operand matrix = given.rank() == 1 ? given.expanded(missing_axis) : given;
    const Extents& shape = matrix.shape();
    return matrix.broadcast(c.shape().with_last({shape[shape.size() - 2], shape.back()}));
  };
  const Factors factors{c, batched(a, 0), batched(b, 1), dtype, is_fast};
  if (multiply_by_vectors(builder, factors)) return;
  if (const std::optional<DType> half = half_for(builder, factors)) {
    const Rounded rows = round_rows(builder, factors.a, *half);
    multiply_rounded(builder, c, rows, round_rows(builder, factors.b.turned(), *half));
  } else {
    multiply_matrices(builder, factors);
  }
}

std::optional<BasicBlasLayout<Term>> matrix_layout(const Layout& view) {
  for (size_t axis = 0; axis + 2 < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] < 0) return std::nullopt;
  }
  return blas_layout(view, view.rank() - 2, view.rank() - 1);
}

}  // namespace gpud::core::server
