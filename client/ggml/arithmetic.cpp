// Element-wise ops.

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

const char* function_of(ggml_unary_op op) {
  constexpr std::pair<ggml_unary_op, const char*> known[]{
      {GGML_UNARY_OP_ABS, "abs"},        {GGML_UNARY_OP_SGN, "sign"},
      {GGML_UNARY_OP_NEG, "negative"},   {GGML_UNARY_OP_TANH, "tanh"},
      {GGML_UNARY_OP_RELU, "relu"},      {GGML_UNARY_OP_SIGMOID, "sigmoid"},
      {GGML_UNARY_OP_GELU, "gelu_tanh"}, {GGML_UNARY_OP_GELU_ERF, "gelu"},
      {GGML_UNARY_OP_SILU, "silu"},      {GGML_UNARY_OP_EXP, "exp"},
      {GGML_UNARY_OP_FLOOR, "floor"},    {GGML_UNARY_OP_CEIL, "ceil"}};
  for (const auto& [theirs, ours] : known) {
    if (theirs == op) return ours;
  }
  throw Unsupported(ggml_unary_op_name(op));
}

const char* function_of(ggml_glu_op op) {
  if (op == GGML_GLU_OP_SWIGLU) return "silu";
  if (op == GGML_GLU_OP_GEGLU) return "gelu_tanh";
  if (op == GGML_GLU_OP_GEGLU_ERF) return "gelu";
  require(op == GGML_GLU_OP_REGLU, ggml_glu_op_name(op));
  return "relu";
}

}  // namespace

Value with_tiled(const char* op, const Value& a, const Shape& a_shape, const Value& b,
                 const Shape& b_shape) {
  Shape a_tiles;
  Shape b_tile;
  bool broadcasts = true;
  for (size_t axis = 0; axis < a_shape.size(); ++axis) {
    broadcasts = broadcasts && (b_shape[axis] == 1 || b_shape[axis] == a_shape[axis]);
    a_tiles.insert(a_tiles.end(), {a_shape[axis] / b_shape[axis], b_shape[axis]});
    b_tile.insert(b_tile.end(), {1, b_shape[axis]});
  }
  if (broadcasts) return call(op, {a, b});
  return call(op, {a.reshape(a_tiles), b.reshape(b_tile)}).reshape(a_shape);
}

Value unary(const Node& node) {
  return call(function_of(ggml_get_unary_op(node.self)), {node.single(0)});
}

Value gated(const Node& node) {
  const char* function = function_of(ggml_get_glu_op(node.self));
  const Value x = node.single(0);
  if (node.source(1)) {
    const Value gate = call(function, {x});
    return gate * node.single(1);
  }
  const int64_t half = node.self->ne[0];
  const int64_t gate_start = node.integer(1) != 0 ? half : 0;
  const Value gate = call(function, {x.slice(3, gate_start, gate_start + half)});
  return gate * x.slice(3, half - gate_start, 2 * half - gate_start);
}

}  // namespace gpud::ggml
