#include "nodes.hpp"

#include <algorithm>
#include <unordered_map>

#include "cgraph.hpp"

namespace gpud::ggml {
namespace {

using Translation = std::function<void(const NodeReader&)>;

template <class Result>
Translation storing(Result result) {
  return [=](const NodeReader& node) { node.tensors.store(node.self, result(node)); };
}

Translation binary(const char* op) {
  return storing([=](const NodeReader& node) {
    return with_tiled(op, node.single(0), shape_of(node.source(0)), node.single(1),
                      shape_of(node.source(1)));
  });
}

Activation applying(const char* op) {
  return [=](const Tensor& x) { return gpud::apply(op, {x}); };
}

Translation of_elements(const Activation& function) {
  return storing([=](const NodeReader& node) { return function(node.single(0)); });
}

Translation of_elements(const char* op) {
  return of_elements(applying(op));
}

Translation of_rows(const char* op) {
  return storing([=](const NodeReader& node) {
    return gpud::apply(op, {node.single(0)}, {{"axis", -1}, {"keepdims", true}});
  });
}

Translation norm(const char* op) {
  return storing([=](const NodeReader& node) {
    return gpud::apply(op, {node.single(0)}, {{"eps", node.real(0)}});
  });
}

Translation gated_by(const Activation& function) {
  return storing([=](const NodeReader& node) { return gated(node, function); });
}

Tensor sum_of_all(const NodeReader& node) {
  return gpud::apply("sum", {node.single(0)}, {{"keepdims", true}});
}

Tensor running_sums(const NodeReader& node) {
  return gpud::apply("cumulative_sum", {node.single(0)}, {{"axis", -1}});
}

/// The result has as many as are wanted.
Tensor positions_of_best(const NodeReader& node) {
  const bool is_descending = op_of(node.self) == "TOP_K" || node.integer(0) != 0;
  return gpud::apply("argtopk", {node.single(0)},
                     {{"k", node.tensors.used_columns(node.self)}, {"largest", is_descending}});
}

Tensor positions_of_greatest(const NodeReader& node) {
  return gpud::apply("argmax", {node.single(0)}, {{"axis", -1}}).expand_dims(0);
}

using Translations = std::unordered_map<std::string_view, Translation>;

Translations element_wise_translations() {
  return {
      {"ADD", binary("add")},
      {"SUB", binary("subtract")},
      {"MUL", binary("multiply")},
      {"DIV", binary("divide")},
      {"SCALE", storing(scaled)},
      {"SQR", of_elements("square")},
      {"CLAMP", storing(clamped)},
      {"SQRT", of_elements("sqrt")},
      {"LOG", of_elements("log")},
      {"SIN", of_elements("sin")},
      {"COS", of_elements("cos")},
      {"ABS", of_elements("abs")},
      {"SGN", of_elements("sign")},
      {"NEG", of_elements("negative")},
      {"TANH", of_elements("tanh")},
      {"RELU", of_elements("relu")},
      {"SIGMOID", of_elements("sigmoid")},
      {"GELU", of_elements("gelu_tanh")},
      {"GELU_ERF", of_elements("gelu")},
      {"SILU", of_elements("silu")},
      {"EXP", of_elements("exp")},
      {"EXPM1", of_elements("expm1")},
      {"ELU", of_elements("elu")},
      {"STEP", of_elements(step)},
      {"SOFTPLUS", of_elements("softplus")},
      {"GELU_QUICK", of_elements(quick_gelu)},
      {"HARDSIGMOID", of_elements("hardsigmoid")},
      {"HARDSWISH", of_elements("hardswish")},
      {"FLOOR", of_elements("floor")},
      {"CEIL", of_elements("ceil")},
      {"ROUND", of_elements(rounded)},
      {"TRUNC", of_elements("trunc")},
      {"LEAKY_RELU", storing(leaky_relu)},
      {"XIELU", storing(xielu)},
      {"SWIGLU_OAI", storing(gated_within_limits)},
      {"SWIGLU", gated_by(applying("silu"))},
      {"GEGLU", gated_by(applying("gelu_tanh"))},
      {"GEGLU_ERF", gated_by(applying("gelu"))},
      {"GEGLU_QUICK", gated_by(quick_gelu)},
      {"REGLU", gated_by(applying("relu"))},
  };
}

Translations structured_translations() {
  return {
      {"SUM_ROWS", of_rows("sum")},
      {"MEAN", of_rows("mean")},
      {"SUM", storing(sum_of_all)},
      {"CUMSUM", storing(running_sums)},
      {"ARGSORT", storing(positions_of_best)},
      {"TOP_K", storing(positions_of_best)},
      {"ARGMAX", storing(positions_of_greatest)},
      {"GROUP_NORM", storing(normalised_groups)},
      {"NORM", norm("layer_norm")},
      {"RMS_NORM", norm("rms_norm")},
      {"L2_NORM", storing(unit_rows)},
      {"SSM_CONV", storing(short_convolution)},
      {"SSM_SCAN", state_space_scan},
      {"GATED_DELTA_NET", gated_delta_net},
      {"GATED_LINEAR_ATTN", gated_linear_attention},
      {"RWKV_WKV6", rwkv6},
      {"RWKV_WKV7", rwkv7},
      {"LIGHTNING_INDEXER", storing(relevance_of_keys)},
      {"DSV4_HC_COMB", storing(mixing_of_streams)},
      {"DSV4_HC_PRE", storing(merged_streams)},
      {"DSV4_HC_POST", storing(next_streams)},
      {"COL2IM_1D", storing(signal_of_windows)},
      {"CONV_TRANSPOSE_1D", storing(transposed_convolution)},
      {"TRI", storing(triangle)},
      {"DIAG", storing(diagonal_matrices)},
      {"SOLVE_TRI", storing(solved_triangle)},
      {"MUL_MAT_ID", storing(product_by_experts)},
      {"ADD_ID", storing(with_experts_biases)},
      {"SOFT_MAX", storing(softmax)},
      {"MUL_MAT", storing(product)},
      {"FLASH_ATTN_EXT", storing(attention)},
      {"ROPE", storing(rotation)},
      {"GET_ROWS", storing(get_rows)},
      {"REPEAT", repeat},
      {"CONCAT", join},
      {"IM2COL", storing(windows)},
      {"CONV_2D", storing(convolved)},
      {"CONV_2D_DW", storing(convolved)},
      {"POOL_1D", storing(pooled_rows)},
      {"POOL_2D", storing(pooled_planes)},
      {"UPSCALE", storing(resized)},
      {"PAD", storing(padded)},
      {"PAD_REFLECT_1D", storing(with_mirrored_ends)},
      {"ROLL", storing(rolled)},
      {"FILL", storing(filled)},
      {"ARANGE", storing(counted)},
      {"CPY", copy},
      {"CONT", copy},
      {"DUP", copy},
      {"SET", set_part},
      {"ACC", add_to_part},
      {"SET_ROWS", set_rows},
  };
}

/// By the names that op_of() gives. Each has a case in trial_cases.cpp.
const Translations& translations() {
  static const Translations table = [] {
    Translations all = element_wise_translations();
    all.merge(structured_translations());
    return all;
  }();
  return table;
}

/// None of these changes what a node computes.
void require_known_flags(const ggml_tensor* tensor) {
  const int known = GGML_TENSOR_FLAG_INPUT | GGML_TENSOR_FLAG_OUTPUT | GGML_TENSOR_FLAG_PARAM |
                    GGML_TENSOR_FLAG_LOSS | computed_flag();
  if ((tensor->flags & ~known) != 0)
    throw Unsupported("flags " + std::to_string(tensor->flags & ~known));
}

}  // namespace

void NodeReader::require_all_read() const {
  require_known_flags(self);
  for (size_t i = 0; i < std::size(self->op_params); ++i) {
    if (self->op_params[i] != 0 && !read_parameters_[i])
      throw Unsupported("its parameter " + std::to_string(i));
  }
  for (size_t i = 0; i < std::size(self->src); ++i) {
    if (!self->src[i]) continue;
    if (!read_sources_[i]) throw Unsupported("its source " + std::to_string(i));
    require_known_flags(self->src[i]);
  }
}

bool has_translation(std::string_view op) {
  return translations().count(op) > 0;
}

// Only what grows with a cache is here: attention's keys, values and mask, and the mask's cast.
std::optional<size_t> open_axis_of(const ggml_tensor* node, const ggml_tensor* tensor) {
  const std::string_view op = op_of(node);
  if (op == "FLASH_ATTN_EXT" && tensor != node->src[0]) {
    if (tensor == node->src[3]) return 0;
    if (tensor == node->src[1] || tensor == node->src[2]) return 1;
  }
  const ggml_tensor* source = node->src[0];
  const bool is_cast = op == "CPY" && std::equal(node->ne, std::end(node->ne), source->ne) &&
                       api().block_length(node->type) * api().block_length(source->type) == 1;
  return is_cast ? std::optional<size_t>(0) : std::nullopt;
}

void translate_node(Tensors& tensors, const ggml_tensor* tensor) {
  if (is_idle(tensor)) return;
  const std::string_view op = op_of(tensor);
  try {
    const NodeReader node(tensors, tensor);
    // A unary op or a gated unit has the name of the function that its first parameter gives.
    if (op != api().family_name(tensor->op)) node.integer(0);
    const auto translation = translations().find(op);
    require(translation != translations().end(), "it");
    translation->second(node);
    node.require_all_read();
  } catch (const Unsupported& lack) {
    throw std::runtime_error(std::string(op) + ": " + lack.what());
  }
}

}  // namespace gpud::ggml
