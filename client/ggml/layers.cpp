// The ops of transformers.

#include <algorithm>
#include <array>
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

/// The angle of each pair at position 1. With YaRN, slow pairs are scaled and fast ones are not.
std::vector<float> frequencies_of(const NodeReader& node) {
  const int turned = node.integer(1);
  const double base = node.real(5);
  const double scale = node.real(6);
  const double extrapolation = node.real(7);
  const int trained_length = node.integer(4);
  const float fast_turns = node.real(9);
  const float slow_turns = node.real(10);
  std::array<float, 2> ramp{};
  if (extrapolation != 0)
    api().yarn_ramp(turned, trained_length, node.real(5), fast_turns, slow_turns, ramp.data());
  std::vector<float> frequencies;
  for (int pair = 0; pair < turned / 2; ++pair) {
    const double along = (pair - double{ramp[0]}) / std::max(ramp[1] - ramp[0], 0.001F);
    const double unscaled = extrapolation * (1 - std::clamp(along, 0.0, 1.0));
    frequencies.push_back(static_cast<float>(std::pow(base, -2.0 * pair / turned) *
                                             (scale + (1 - scale) * unscaled)));
  }
  return frequencies;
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
    scores = with_tiled("add", scores, shape_of(node.self),
                        converted(mask_for(node, 1, mask_shape[2]), DType::f32), mask_shape);
  }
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

Tensor rotation(const NodeReader& node) {
  const int turned = node.integer(1);
  const int mode = node.integer(2);
  require(turned > 0 && (mode == 0 || mode == GGML_ROPE_TYPE_NEOX), "this kind of rope");
  Tensor frequencies = node.tensors.table(frequencies_of(node));
  if (node.source(2))
    frequencies = frequencies / node.single(2).reshape({-1}).slice(0, 0, turned / 2);
  const Tensor positions = node.input(1).squeeze(0).permute({0, 2, 1});
  Tensor result = gpud::apply("rotary_embedding", {node.single(0), positions, frequencies},
                              {{"interleaved", mode == 0}, {"rotary_dim", turned}});

  const float gain = node.real(8) * (node.real(7) == 0 ? 1 : 1 - 0.1F * std::log(node.real(6)));
  if (gain == 1) return result;
  std::vector<float> gains(static_cast<size_t>(node.self->ne[0]), 1);
  std::fill_n(gains.begin(), turned, gain);
  return result * node.tensors.table(gains);
}

}  // namespace gpud::ggml
