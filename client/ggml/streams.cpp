// Hyper-connections, with which a model keeps several residual streams and mixes them in each
// layer.

#include "nodes.hpp"

namespace gpud::ggml {

// Sinkhorn's iteration makes each token's matrix sum to about 1 both ways.
Tensor mixing_of_streams(const NodeReader& node) {
  constexpr int32_t most_rounds = 64;
  const int64_t streams = node.self->ne[0];
  const float epsilon = node.real(0);
  require(node.integer(1) <= most_rounds, "so many rounds");
  const auto matrices_in = [&](size_t source) {
    return node.single(source).slice(3, 2 * streams, INT64_MAX).reshape({1, -1, streams, streams});
  };
  const auto balanced = [&](const Tensor& x, int64_t axis) {
    return x / (gpud::apply("sum", {x}, {{"axis", axis}, {"keepdims", true}}) + epsilon);
  };
  const Tensor scores = matrices_in(0) * node.single(1).slice(3, 2, 3) + matrices_in(2);
  Tensor mixing = balanced(gpud::apply("softmax", {scores}) + epsilon, 2);
  for (int32_t round = 1; round < node.integer(1); ++round)
    mixing = balanced(balanced(mixing, 3), 2);
  return mixing;
}

Tensor merged_streams(const NodeReader& node) {
  return sum(node.single(0) * node.single(1).permute({1, 2, 3, 0}), {2}).expand_dims(0);
}

Tensor next_streams(const NodeReader& node) {
  const Tensor mixed = sum(node.single(1).expand_dims(3) * node.single(3).expand_dims(4), {2});
  return node.single(0).permute({0, 2, 1, 3}) * node.single(2).permute({1, 2, 3, 0}) + mixed;
}

}  // namespace gpud::ggml
