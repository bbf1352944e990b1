// Element-wise ops.

#include <algorithm>

#include "nodes.hpp"

namespace gpud::ggml {

Tiling::Tiling(const Shape& whole_shape, const Shape& tile_shape) {
  for (size_t axis = 0; axis < whole_shape.size(); ++axis) {
    whole.insert(whole.end(), {whole_shape[axis] / tile_shape[axis], tile_shape[axis]});
    tile.insert(tile.end(), {1, tile_shape[axis]});
  }
}

Tensor with_tiled(const char* op, const Tensor& a, const Shape& a_shape, const Tensor& b,
                  const Shape& b_shape) {
  const auto broadcasts = [](int64_t from, int64_t to) { return from == 1 || from == to; };
  if (std::equal(b_shape.begin(), b_shape.end(), a_shape.begin(), broadcasts))
    return gpud::apply(op, {a, b});
  const Tiling tiling(a_shape, b_shape);
  return gpud::apply(op, {a.reshape(tiling.whole), b.reshape(tiling.tile)}).reshape(a_shape);
}

Tensor scaled(const NodeReader& node) {
  const Tensor product = node.single(0) * node.real(0);
  return node.real(1) == 0 ? product : product + node.real(1);
}

Tensor clamped(const NodeReader& node) {
  const Tensor x = node.single(0);
  const Session session = Session::of(x);
  return gpud::apply("clip", {x, session.scalar(node.real(0)), session.scalar(node.real(1))});
}

Tensor gated(const NodeReader& node, const Activation& function) {
  const bool is_swapped = node.integer(1) != 0;  // which ggml ignores if the halves are apart
  const Tensor x = node.single(0);
  if (node.source(1)) {
    const Tensor gate = function(x);
    return gate * node.single(1);
  }
  const int64_t half = node.self->ne[0];
  const int64_t gate_start = is_swapped ? half : 0;
  const Tensor gate = function(x.slice(3, gate_start, gate_start + half));
  return gate * x.slice(3, half - gate_start, 2 * half - gate_start);
}

Tensor squared(const Tensor& x) {
  return x * x;
}

Tensor step(const Tensor& x) {
  return astype(gpud::apply("greater", {x, Session::of(x).scalar(0)}), DType::f32);
}

// In this form, no exponential overflows.
Tensor softplus(const Tensor& x) {
  return gpud::apply("relu", {x}) +
         gpud::apply("log1p", {gpud::apply("exp", {gpud::apply("abs", {x}) * -1.0F})});
}

Tensor quick_gelu(const Tensor& x) {
  return x * gpud::apply("sigmoid", {x * 1.702F});
}

Tensor hard_sigmoid(const Tensor& x) {
  const Session session = Session::of(x);
  return gpud::apply("clip", {(x + 3.0F) / 6.0F, session.scalar(0), session.scalar(1)});
}

Tensor hard_swish(const Tensor& x) {
  return x * hard_sigmoid(x);
}

}  // namespace gpud::ggml
