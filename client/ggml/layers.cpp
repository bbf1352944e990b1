// Products and norms.

#include "nodes.hpp"

namespace gpud::ggml {

bool broadcasts_batches(const ggml_tensor* from, const ggml_tensor* to) {
  return (from->ne[2] == 1 || from->ne[2] == to->ne[2]) &&
         (from->ne[3] == 1 || from->ne[3] == to->ne[3]);
}

bool asks_for_f32(const NodeReader& node, size_t parameter) {
  const int32_t precision = node.integer(parameter);
  require(precision == 0 || precision == GGML_PREC_F32, "such a precision");
  return precision != 0;
}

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

Tensor product_by_experts(const NodeReader& node) {
  const Tensor experts = node.input(0).squeeze(0);
  const Tensor choices = node.indices(2).squeeze(0).squeeze(0);
  Tensor vectors = node.single(1).squeeze(0);
  require(experts.dtype() != DType::i32, "such factors");
  const int64_t given = node.source(1)->ne[1];
  require(given == 1 || given == node.source(2)->ne[0], "vectors that are tiled");
  const bool is_fast = !asks_for_f32(node, 0) && experts.dtype() != DType::f32;
  return gpud::apply("indexed_matmul", {vectors, choices, experts}, {{"fast", is_fast}})
      .expand_dims(0);
}

Tensor with_experts_biases(const NodeReader& node) {
  const Tensor biases = node.single(1).squeeze(0).squeeze(0);
  return node.single(0) + gpud::apply("take", {biases, node.indices(2).squeeze(0)}, {{"axis", 0}});
}

// The last group of channels may be short.
Tensor normalised_groups(const NodeReader& node) {
  const Tensor x = node.single(0);
  const int64_t channels = node.self->ne[2];
  require(node.integer(0) > 0, "so few groups");
  const int64_t size = (channels + node.integer(0) - 1) / node.integer(0);
  const auto normalised = [&](int64_t first, int64_t end, int64_t groups) {
    const Tensor rows = x.slice(1, first, end).reshape({node.self->ne[3], groups, -1});
    return gpud::apply("layer_norm", {rows}, {{"eps", node.real(1)}})
        .reshape({node.self->ne[3], end - first, node.self->ne[1], node.self->ne[0]});
  };
  const int64_t whole = channels / size * size;
  Tensor result = normalised(0, whole, channels / size);
  if (whole == channels) return result;
  return gpud::apply("concat", {result, normalised(whole, channels, 1)}, {{"axis", 1}});
}

Tensor unit_rows(const NodeReader& node) {
  const Tensor x = node.single(0);
  const Tensor length =
      gpud::apply("sqrt", {gpud::apply("sum", {x * x}, {{"axis", -1}, {"keepdims", true}})});
  return x / gpud::apply("maximum", {length, Session::of(x).scalar(node.real(0))});
}

}  // namespace gpud::ggml
