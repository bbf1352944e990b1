// The ops of transformers and of recurrent layers.

#include <cmath>

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

/// A mask may have spare rows.
Tensor mask_for(const NodeReader& node, size_t which, int64_t rows) {
  const Tensor mask = node.input(which);
  return node.source(which)->ne[1] == rows ? mask : mask.slice(2, 0, rows);
}

bool broadcasts_batches(const ggml_tensor* from, const ggml_tensor* to) {
  return (from->ne[2] == 1 || from->ne[2] == to->ne[2]) &&
         (from->ne[3] == 1 || from->ne[3] == to->ne[3]);
}

bool asks_for_f32(const NodeReader& node, size_t parameter) {
  const int32_t precision = node.integer(parameter);
  require(precision == 0 || precision == GGML_PREC_F32, "such a precision");
  return precision != 0;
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

}  // namespace

Tensor product(const NodeReader& node) {
  const ggml_tensor* weight = node.source(0);
  const ggml_tensor* vectors = node.source(1);
  Tensor a = node.input(0);
  Tensor b = node.input(1);
  require(a.dtype() != DType::i32 && b.dtype() != DType::i32 && !is_quantized(b.dtype()),
          "such factors");
  // This hint says only that the weight is a Hadamard matrix, which has a quicker product.
  require(node.integer(1) == 0 || node.integer(1) == 1, "such a hint");
  // ggml's own backends round the vectors, unless the weight is f32.
  const bool is_fast = !asks_for_f32(node, 0) && a.dtype() != DType::f32;
  if (b.dtype() != a.dtype()) b = converted(b, DType::f32);

  // Each of the weight's matrices serves a run of the others. In attention, the last extent of
  // the vectors or of the result counts keys, so both reshapes leave it open.
  const bool has_runs = !broadcasts_batches(weight, vectors);
  if (has_runs) {
    a = a.expand_dims(2).expand_dims(1);
    b = b.reshape({weight->ne[3], vectors->ne[3] / weight->ne[3], weight->ne[2],
                   vectors->ne[2] / weight->ne[2], vectors->ne[1], -1});
  }
  const Tensor result =
      is_quantized(a.dtype())
          ? gpud::apply("quantized_matmul", {b, a}, {{"fast", is_fast}})
          : gpud::apply("matmul",
                        {b, a.permute(has_runs ? Shape{0, 1, 2, 3, 5, 4} : Shape{0, 1, 3, 2})},
                        {{"dtype", DType::f32}, {"fast", is_fast}});
  return has_runs ? result.reshape({vectors->ne[3], vectors->ne[2], vectors->ne[1], -1}) : result;
}

Tensor softmax(const NodeReader& node) {
  Tensor scores = node.single(0);
  if (node.real(0) != 1) scores = scores * node.real(0);
  if (node.source(1)) {
    Shape mask_shape = shape_of(node.source(1));
    mask_shape[2] = node.self->ne[1];
    Tensor mask = converted(mask_for(node, 1, mask_shape[2]), DType::f32);
    if (node.real(1) > 0) {
      const int64_t heads = node.self->ne[2];
      require(mask_shape[1] == 1 || mask_shape[1] == heads, "ALiBi with a mask that is tiled");
      mask = mask * node.tensors.table(slopes_of(heads, node.real(1))).reshape({-1, 1, 1});
      mask_shape[1] = heads;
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
  std::vector inputs{node.single(0), node.input(1), node.input(2)};
  if (node.source(3)) {
    require(broadcasts_batches(node.source(3), node.source(0)), "a mask that is tiled");
    inputs.push_back(mask_for(node, 3, node.source(0)->ne[1]));
  }
  return gpud::apply("scaled_dot_product_attention", inputs,
                     {{"scale", node.real(0)}, {"fast", true}})
      .permute({0, 2, 1, 3});
}

Tensor unit_rows(const NodeReader& node) {
  const Tensor x = node.single(0);
  const Tensor length =
      gpud::apply("sqrt", {gpud::apply("sum", {x * x}, {{"axis", -1}, {"keepdims", true}})});
  return x / gpud::apply("maximum", {length, Session::of(x).scalar(node.real(0))});
}

// The input has the state's values before the tokens', so there is no padding.
Tensor short_convolution(const NodeReader& node) {
  constexpr int64_t most_taps = 64;
  const int64_t taps = node.source(1)->ne[0];
  require(taps > 0 && taps <= most_taps, "so long a filter");
  const Tensor x = node.single(0);
  const Tensor filters = node.single(1);
  const auto term = [&](int64_t tap) {
    return x.slice(3, tap, tap + node.self->ne[1]).permute({0, 1, 3, 2}) *
           filters.slice(3, tap, tap + 1).permute({0, 1, 3, 2});
  };
  Tensor sum = term(0);
  for (int64_t tap = 1; tap < taps; ++tap) sum = sum + term(tap);
  return sum;
}

}  // namespace gpud::ggml
