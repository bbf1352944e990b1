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

Tensor gated(const NodeReader& node, const Activation& function, const Activation& of_other) {
  const bool is_swapped = node.integer(1) != 0;  // which ggml ignores if the halves are apart
  const Tensor x = node.single(0);
  const int64_t half = node.self->ne[0];
  const int64_t gate_start = is_swapped ? half : 0;
  const Tensor gate = function(node.source(1) ? x : x.slice(3, gate_start, gate_start + half));
  const Tensor other =
      node.source(1) ? node.single(1) : x.slice(3, half - gate_start, 2 * half - gate_start);
  return gate * (of_other ? of_other(other) : other);
}

Tensor gated_within_limits(const NodeReader& node) {
  const auto at_most = [&](const Tensor& x) {
    return gpud::apply("minimum", {x, Session::of(x).scalar(node.real(3))});
  };
  const auto swish = [&](const Tensor& x) {
    const Tensor limited = at_most(x);
    return limited * gpud::apply("sigmoid", {limited * node.real(2)});
  };
  return gated(node, swish, [&](const Tensor& x) {
    return gpud::apply("maximum", {at_most(x), Session::of(x).scalar(-node.real(3))}) + 1.0F;
  });
}

Tensor leaky_relu(const NodeReader& node) {
  return gpud::apply("leaky_relu", {node.single(0)}, {{"negative_slope", node.real(0)}});
}

Tensor xielu(const NodeReader& node) {
  const Tensor x = node.single(0);
  const Tensor below = gpud::apply("minimum", {x, Session::of(x).scalar(node.real(4))});
  const Tensor negative = (gpud::apply("expm1", {below}) - x) * node.real(1);
  return gpud::apply("where", {step(x), x * x * node.real(2), negative}) + x * node.real(3);
}

// Halves go away from zero.
Tensor rounded(const Tensor& x) {
  const Tensor whole = gpud::apply("trunc", {x});
  const Tensor is_finite = gpud::apply("isfinite", {x});
  return gpud::apply("where", {is_finite, whole + gpud::apply("trunc", {(x - whole) * 2.0F}), x});
}

Tensor step(const Tensor& x) {
  return astype(gpud::apply("greater", {x, Session::of(x).scalar(0)}), DType::f32);
}

Tensor quick_gelu(const Tensor& x) {
  return x * gpud::apply("sigmoid", {x * 1.702F});
}

}  // namespace gpud::ggml
