#include "server/lowering/products.hpp"

namespace gpud::core::server {

void multiply(Builder& builder, const Operand& output, const Operand& a, const Operand& b,
              DType dtype) {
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
  const Factors factors{c, batched(a, 0), batched(b, 1), dtype};
  if (!multiply_by_vectors(builder, factors)) multiply_matrices(builder, factors);
}

std::optional<BasicBlasLayout<Term>> matrix_layout(const Layout& view) {
  for (size_t axis = 0; axis + 2 < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] < 0) return std::nullopt;
  }
  return blas_layout(view, view.rank() - 2, view.rank() - 1);
}

}  // namespace gpud::core::server
