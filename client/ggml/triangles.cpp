// Ops on the triangles of square matrices, with which delta-net layers read a prompt.

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

Tensor counting_to(const Session& session, int64_t count) {
  return gpud::apply("arange", {session.scalar(0), session.scalar(count), session.scalar(1)},
                     {{"dtype", DType::i32}});
}

Tensor where(const Tensor& condition, const Tensor& x) {
  return gpud::apply("where", {condition, x, Session::of(x).scalar(0)});
}

}  // namespace

Tensor diagonal_numbers(const Session& session, int64_t side) {
  const Tensor columns = counting_to(session, side);
  return columns - columns.expand_dims(1);
}

Tensor part_of(const Tensor& x, int64_t side, const char* comparison) {
  const Session session = Session::of(x);
  return where(gpud::apply(comparison, {diagonal_numbers(session, side), session.scalar(0)}), x);
}

Tensor triangle(const NodeReader& node) {
  constexpr std::array comparisons{"greater_equal", "greater", "less_equal", "less"};
  const auto kind = static_cast<size_t>(node.integer(0));
  require(kind < comparisons.size(), "such a triangle");
  return part_of(node.single(0), node.self->ne[0], comparisons[kind]);
}

Tensor diagonal_matrices(const NodeReader& node) {
  return part_of(node.single(0), node.self->ne[0], "equal");
}

// The inverse grows from those of single elements. Each round joins pairs of blocks on the
// diagonal, by the block that lies below one and beside the other.
Tensor inverse_of_lower(const Tensor& lower, int64_t side) {
  const Session session = Session::of(lower);
  const Tensor positions = counting_to(session, side);
  Tensor inverse = part_of(1.0F / lower, side, "equal");
  for (int64_t size = 1; size < side; size *= 2) {
    const Tensor blocks = gpud::apply("floor_divide", {positions, session.scalar(size)});
    const Tensor pairs = gpud::apply("floor_divide", {blocks, session.scalar(2)});
    const Tensor joins =
        gpud::apply("logical_and", {gpud::apply("equal", {pairs, pairs.expand_dims(1)}),
                                    gpud::apply("less", {blocks, blocks.expand_dims(1)})});
    inverse = inverse - matmul(matmul(inverse, where(joins, lower)), inverse);
  }
  return inverse;
}

Tensor solved_triangle(const NodeReader& node) {
  return matmul(inverse_of_lower(node.single(0), node.source(0)->ne[0]), node.single(1));
}

}  // namespace gpud::ggml
