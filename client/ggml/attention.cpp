// Attention, as one op or as a softmax between two products.

#include <cmath>

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

/// A mask may have spare rows.
Tensor mask_for(const NodeReader& node, size_t which, int64_t rows) {
  const Tensor mask = node.input(which);
  return node.source(which)->ne[1] == rows ? mask : mask.slice(2, 0, rows);
}

/// ALiBi's factor for each head's mask. The heads past a power of two fall between the others.
std::vector<float> slopes_of(int64_t heads, float most_bias) {
  const auto regular = static_cast<int64_t>(std::exp2(std::floor(std::log2(heads))));
  std::vector<float> slopes;
  for (int64_t head = 0; head < heads; ++head) {
    const auto halves = head < regular ? 2 * (head + 1) : 2 * (head - regular) + 1;
    slopes.push_back(
        std::exp2(-most_bias * static_cast<float>(halves) / static_cast<float>(2 * regular)));
  }
  return slopes;
}

/// Each head's sink takes a share of the weight, as one more score would.
Tensor softmax_with_sinks(const Tensor& scores, const Tensor& sinks) {
  const std::vector<Attribute> of_rows{{"axis", -1}, {"keepdims", true}};
  const Tensor highest = gpud::apply("maximum", {gpud::apply("max", {scores}, of_rows), sinks});
  const Tensor weights = gpud::apply("exp", {scores - highest});
  return weights / (gpud::apply("sum", {weights}, of_rows) + gpud::apply("exp", {sinks - highest}));
}

/// The heads are those of the node's first source.
Tensor with_slopes(const NodeReader& node, const Tensor& mask, const ggml_tensor* given,
                   float most_bias) {
  const int64_t heads = node.source(0)->ne[2];
  require(given->ne[2] == 1 || given->ne[2] == heads, "ALiBi with a mask that is tiled");
  return mask * node.tensors.table(slopes_of(heads, most_bias)).reshape({-1, 1, 1});
}

}  // namespace

Tensor softmax(const NodeReader& node) {
  Tensor scores = node.single(0);
  if (node.real(0) != 1) scores = scores * node.real(0);
  if (node.source(1)) {
    Shape mask_shape = shape_of(node.source(1));
    mask_shape[2] = node.self->ne[1];
    Tensor mask = converted(mask_for(node, 1, mask_shape[2]), DType::f32);
    if (node.real(1) > 0) {
      mask = with_slopes(node, mask, node.source(1), node.real(1));
      mask_shape[1] = node.self->ne[2];
    }
    scores = with_tiled("add", scores, shape_of(node.self), mask, mask_shape);
  }
  if (node.source(2)) return softmax_with_sinks(scores, node.single(2).reshape({-1, 1, 1}));
  return gpud::apply("softmax", {scores});
}

Tensor attention(const NodeReader& node) {
  require(node.source(1)->ne[2] == node.source(2)->ne[2], "keys and values of unlike heads");
  // ggml's GPU backends round the queries and the weights whatever this says.
  asks_for_f32(node, 3);
  const float most_bias = node.real(1);
  std::vector inputs{node.single(0), node.input(1), node.input(2)};
  if (const ggml_tensor* given = node.source(3)) {
    require(broadcasts_batches(given, node.source(0)), "a mask that is tiled");
    const Tensor mask = mask_for(node, 3, node.source(0)->ne[1]);
    inputs.push_back(most_bias > 0 ? with_slopes(node, mask, given, most_bias) : mask);
  }
  if (node.source(4)) {
    if (!node.source(3)) inputs.push_back(node.tensors.table({0}));
    inputs.push_back(node.single(4).reshape({-1, 1}));
  }
  return gpud::apply("scaled_dot_product_attention", inputs,
                     {{"scale", node.real(0)}, {"softcap", node.real(2)}, {"fast", true}})
      .permute({0, 2, 1, 3});
}

// Sparse attention chooses its keys by these scores. All heads share one key.
Tensor relevance_of_keys(const NodeReader& node) {
  const auto [features, heads, tokens, sequences] = node.source(0)->ne;
  const Tensor queries = node.single(0).reshape({sequences, 1, -1, features});
  const Tensor keys = node.input(1).permute({0, 2, 1, 3});
  const Tensor products = is_quantized(keys.dtype())
                              ? gpud::apply("quantized_matmul", {queries, keys})
                              : matmul(queries, converted(keys, DType::f32).permute({0, 1, 3, 2}));
  const Tensor shares = gpud::apply("relu", {products}).reshape({sequences, tokens, heads, -1});
  const Tensor scores = sum(shares * node.single(2).permute({0, 2, 3, 1}), {2}).expand_dims(1);
  Shape mask_shape = shape_of(node.source(3));
  mask_shape[2] = tokens;
  return with_tiled("add", scores, shape_of(node.self),
                    converted(mask_for(node, 3, tokens), DType::f32), mask_shape);
}

}  // namespace gpud::ggml
