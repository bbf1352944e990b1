#include "nodes.hpp"

namespace gpud::ggml {
namespace {

Value result_of(const Node& node) {
  const auto binary = [&](const char* op) {
    return with_tiled(op, node.single(0), shape_of(node.source(0)), node.single(1),
                      shape_of(node.source(1)));
  };
  const auto of_rows = [&](const char* op) {
    return call(op, {node.single(0)}, {{"axis", -1}, {"keepdims", true}});
  };
  // clang-format off
  switch (node.self->op) {
    case GGML_OP_ADD: return binary("add");
    case GGML_OP_SUB: return binary("subtract");
    case GGML_OP_MUL: return binary("multiply");
    case GGML_OP_DIV: return binary("divide");
    case GGML_OP_SCALE: return node.single(0) * node.real(0) + node.real(1);
    case GGML_OP_SQRT: return call("sqrt", {node.single(0)});
    case GGML_OP_LOG: return call("log", {node.single(0)});
    case GGML_OP_SIN: return call("sin", {node.single(0)});
    case GGML_OP_COS: return call("cos", {node.single(0)});
    case GGML_OP_UNARY: return unary(node);
    case GGML_OP_GLU: return gated(node);
    case GGML_OP_SUM_ROWS: return of_rows("sum");
    case GGML_OP_MEAN: return of_rows("mean");
    case GGML_OP_NORM: return call("layer_norm", {node.single(0)}, {{"eps", node.real(0)}});
    case GGML_OP_RMS_NORM: return call("rms_norm", {node.single(0)}, {{"eps", node.real(0)}});
    case GGML_OP_SOFT_MAX: return softmax(node);
    case GGML_OP_MUL_MAT: return product(node);
    case GGML_OP_FLASH_ATTN_EXT: return attention(node);
    case GGML_OP_ROPE: return rotation(node);
    case GGML_OP_GET_ROWS: return get_rows(node);
    case GGML_OP_IM2COL: return windows(node);
    // clang-format on
    case GGML_OP_CONCAT:
      return call("concat", {node.single(0), node.single(1)}, {{"axis", 3 - node.integer(0)}});
    case GGML_OP_SQR: {
      const Value x = node.single(0);
      return x * x;
    }
    case GGML_OP_CLAMP: {
      const Value x = node.single(0);
      return call("clip", {x, x.scalar(node.real(0)), x.scalar(node.real(1))});
    }
    default:
      throw Unsupported(ggml_op_name(node.self->op));
  }
}

}  // namespace

void translate_node(Tensors& tensors, const ggml_tensor* node) {
  if (is_idle(node)) return;
  if (node->op == GGML_OP_CPY || node->op == GGML_OP_CONT || node->op == GGML_OP_DUP) {
    copy({tensors, node});
  } else if (node->op == GGML_OP_SET_ROWS) {
    set_rows({tensors, node});
  } else {
    tensors.store(node, result_of({tensors, node}));
  }
}

}  // namespace gpud::ggml
