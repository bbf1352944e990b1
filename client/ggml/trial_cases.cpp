#include "trial_cases.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

namespace gpud::ggml {
namespace {

using Results = std::vector<ggml_tensor*>;

constexpr std::array<int64_t, 4> block{8, 3, 4, 2};

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

Results rope_nodes(TrialCase& trial) {
  Results nodes;
  for (const int mode : {0, GGML_ROPE_TYPE_NEOX}) {
    nodes.push_back(trial.make("ggml_rope_ext", trial.floats({20, 2, 3, 1}),
                               trial.indices({1, 7, 30}), trial.positive_floats({8, 1, 1, 1}), 16,
                               mode, 512, 1e4F, 0.25F, 0.75F, 1.5F, 32.0F, 1.0F));
  }
  std::array sections{3, 2, 2, 1};
  for (const int mode : {GGML_ROPE_TYPE_MROPE, GGML_ROPE_TYPE_IMROPE, GGML_ROPE_TYPE_VISION}) {
    nodes.push_back(trial.make(
        "ggml_rope_multi", trial.floats({20, 2, 2, 1}), trial.indices({1, 7, 30, 2, 5, 11, 3, 9}),
        static_cast<ggml_tensor*>(nullptr), mode == GGML_ROPE_TYPE_VISION ? 10 : 16,
        sections.data(), mode, 512, 100.0F, 1.0F, 0.0F, 1.0F, 32.0F, 1.0F));
  }
  return nodes;
}

Results window_nodes(TrialCase& trial) {
  ggml_tensor* taps = trial.floats({3, 2, 2, 1}, stored_f16);
  return {trial.make("ggml_im2col", taps, trial.floats({9, 7, 2, 1}), 2, 3, 1, 2, 2, 1, true,
                     stored_f32),
          trial.make("ggml_im2col", taps, trial.floats({9, 2, 1, 1}), 2, 0, 1, 0, 2, 0, false,
                     stored_f32)};
}

Results attention_nodes(TrialCase& trial) {
  ggml_tensor* query = trial.floats({32, 2, 4, 1});
  ggml_tensor* keys = trial.floats({32, 5, 2, 1}, stored_f16);
  ggml_tensor* values = trial.floats({32, 5, 2, 1}, stored_f16);
  ggml_tensor* mask = trial.floats({5, 2, 1, 1}, stored_f16);
  ggml_tensor* biased =
      trial.make("ggml_flash_attn_ext", query, keys, values, mask, 0.05F, 2.0F, 1.0F);
  call_named("ggml_flash_attn_ext_add_sinks", biased, trial.floats({4, 1, 1, 1}));
  return {trial.make("ggml_flash_attn_ext", query, keys, values, mask, 0.05F, 0.0F, 0.0F), biased};
}

// Older versions take no count of states, and pass over it.
Results scan_nodes(TrialCase& trial) {
  Results nodes;
  for (const int64_t decays : {1, 4}) {
    ggml_tensor* rates = trial.make("ggml_neg", trial.positive_floats({decays, 4, 1, 1}));
    nodes.push_back(trial.make("ggml_ssm_scan", trial.floats({4, 3, 4, 2}),
                               trial.floats({3, 4, 5, 2}), trial.floats({4, 5, 2, 1}), rates,
                               trial.floats({4, 2, 5, 2}), trial.floats({4, 2, 5, 2}),
                               trial.indices({1, 0}), int64_t{decays == 1 ? 3 : 1}));
  }
  return nodes;
}

Results linear_attention_nodes(std::string_view op, TrialCase& trial) {
  // With heads of fewer features, the vector code of ggml's CPU writes past their end.
  const auto step = [&](std::array<int64_t, 4> extents = {64, 2, 6, 1}) {
    return trial.make("ggml_scale", trial.floats(extents), 0.125F);
  };
  if (op == "GATED_DELTA_NET") {
    const auto with_gates = [&](int64_t gates, int64_t slots) {
      return trial.make("ggml_gated_delta_net", step({4, 2, 3, 2}), step({4, 2, 3, 2}),
                        step({4, 4, 3, 2}), step({gates, 4, 3, 2}), step({1, 4, 3, 2}),
                        step({4, 4, 4, 2}), slots);
    };
    return {with_gates(1, 2), with_gates(4, 1)};
  }
  ggml_tensor* state = trial.floats({int64_t{64} * 64 * 2, 2, 1, 1});
  if (op == "RWKV_WKV7")
    return {trial.make("ggml_rwkv_wkv7", step(), step(), step(), step(), step(), step(), state)};
  if (op == "RWKV_WKV6")
    return {
        trial.make("ggml_rwkv_wkv6", step(), step(), step(), step({64, 2, 1, 1}), step(), state)};
  return {trial.make("ggml_gated_linear_attn", step(), step(), step(), step(), state, 0.5F)};
}

Results stream_nodes(std::string_view op, TrialCase& trial) {
  if (op == "DSV4_HC_COMB") {
    return {trial.make("ggml_dsv4_hc_comb", trial.floats({24, 3, 1, 1}), trial.floats({3, 1, 1, 1}),
                       trial.floats({24, 1, 1, 1}), 0.125F, 2)};
  }
  ggml_tensor* streams = trial.floats({5, 4, 3, 1});
  ggml_tensor* weights = trial.floats({4, 3, 1, 1});
  if (op == "DSV4_HC_PRE") return {trial.make("ggml_dsv4_hc_pre", streams, weights)};
  return {trial.make("ggml_dsv4_hc_post", trial.floats({5, 3, 1, 1}), streams, weights,
                     trial.floats({4, 4, 3, 1}))};
}

Results expert_nodes(std::string_view op, TrialCase& trial) {
  ggml_tensor* choices =
      trial.make("ggml_reshape_2d", trial.indices({2, 0, 1, 2, 0, 1}), int64_t{2}, int64_t{3});
  ggml_tensor* x = trial.floats({8, 2, 3, 1});
  if (op == "ADD_ID") return {trial.make("ggml_add_id", x, trial.floats({8, 3, 1, 1}), choices)};
  return {trial.make("ggml_mul_mat_id", trial.floats({8, 5, 3, 1}), x, choices)};
}

// The order of TOP_K's results is free, and their sum is not.
Results ranking_nodes(std::string_view op, TrialCase& trial) {
  ggml_tensor* x = trial.floats({8, 3, 1, 1});
  const auto as_floats = [&](ggml_tensor* positions) {
    return trial.make("ggml_cast", positions, stored_f32);
  };
  if (op == "ARGMAX") return {as_floats(trial.make("ggml_argmax", x))};
  if (op == "TOP_K")
    return {trial.make("ggml_sum_rows", as_floats(trial.make("ggml_top_k", x, 3)))};
  return {as_floats(trial.make("ggml_argsort", x, 0)), as_floats(trial.make("ggml_argsort", x, 1))};
}

Results resizing_nodes(TrialCase& trial) {
  Results nodes;
  for (const uint32_t mode : {0, 1, 2, 1 | 1 << 8, 1 | 1 << 9}) {
    nodes.push_back(trial.make("ggml_interpolate", trial.floats({9, 3, 2, 1}), int64_t{4},
                               int64_t{7}, int64_t{2}, int64_t{1}, mode));
  }
  return nodes;
}

Results triangle_nodes(std::string_view op, TrialCase& trial) {
  if (op == "DIAG") return {trial.make("ggml_diag", trial.floats({4, 1, 2, 1}))};
  if (op == "SOLVE_TRI") {
    return {trial.make("ggml_solve_tri", trial.positive_floats({3, 3, 2, 1}),
                       trial.floats({2, 3, 2, 1}), true, true, false)};
  }
  ggml_tensor* square = trial.floats({4, 4, 2, 1});
  const auto of_kind = [&](int kind) { return trial.make("ggml_tri", square, kind); };
  return {of_kind(0), of_kind(1), of_kind(2), of_kind(3)};
}

Results nodes_with_own_inputs(std::string_view op, TrialCase& trial) {
  if (is_among(op, {"GATED_DELTA_NET", "GATED_LINEAR_ATTN", "RWKV_WKV6", "RWKV_WKV7"}))
    return linear_attention_nodes(op, trial);
  if (is_among(op, {"DSV4_HC_COMB", "DSV4_HC_PRE", "DSV4_HC_POST"})) return stream_nodes(op, trial);
  if (op == "LIGHTNING_INDEXER") {
    return {trial.make("ggml_lightning_indexer", trial.floats({8, 3, 2, 2}),
                       trial.floats({8, 1, 5, 2}), trial.floats({3, 2, 1, 2}),
                       trial.floats({5, 2, 1, 1}, stored_f16))};
  }
  if (op == "COL2IM_1D")
    return {trial.make("ggml_col2im_1d", trial.floats({10, 4, 1, 1}), 3, 2, 1)};
  if (op == "CONV_TRANSPOSE_1D") {
    return {trial.make("ggml_conv_transpose_1d", trial.floats({5, 2, 3, 1}),
                       trial.floats({4, 3, 1, 1}), 2, 0, 1)};
  }
  if (is_among(op, {"DIAG", "TRI", "SOLVE_TRI"})) return triangle_nodes(op, trial);
  if (is_among(op, {"MUL_MAT_ID", "ADD_ID"})) return expert_nodes(op, trial);
  if (is_among(op, {"ARGMAX", "ARGSORT", "TOP_K"})) return ranking_nodes(op, trial);
  if (op == "SSM_SCAN") return scan_nodes(trial);
  if (op == "UPSCALE") return resizing_nodes(trial);
  if (op == "ROPE") return rope_nodes(trial);
  if (op == "IM2COL") return window_nodes(trial);
  if (op == "FLASH_ATTN_EXT") return attention_nodes(trial);
  throw Unsupported(std::string(op));
}

Results nodes_for(std::string_view op, TrialCase& trial) {
  // Most ops are made by the function of the same name.
  std::string function = "ggml_" + std::string(op);
  for (char& letter : function) letter = static_cast<char>(std::tolower(letter));
  ggml_tensor* x = trial.floats(block);
  const auto of_x = [&](const char* suffix, auto... rest) {
    return trial.make((function + suffix).c_str(), x, rest...);
  };

  if (is_among(op, {"ABS",   "SGN",      "NEG",      "TANH",       "RELU",        "SIGMOID",
                    "GELU",  "GELU_ERF", "SILU",     "EXP",        "FLOOR",       "CEIL",
                    "SIN",   "COS",      "SQR",      "SUM_ROWS",   "MEAN",        "DUP",
                    "EXPM1", "STEP",     "SOFTPLUS", "GELU_QUICK", "HARDSIGMOID", "HARDSWISH",
                    "ROUND", "TRUNC",    "SUM",      "CUMSUM",     "ELU"})) {
    return {of_x("")};
  }
  if (is_among(op, {"SQRT", "LOG"}))
    return {trial.make(function.c_str(), trial.positive_floats(block))};
  if (is_among(op, {"ADD", "SUB", "MUL", "DIV"}))
    return {of_x("", trial.positive_floats({4, 1, 2, 1}))};
  if (is_among(op, {"SWIGLU", "GEGLU", "GEGLU_ERF", "GEGLU_QUICK", "REGLU"}))
    return {of_x(""), of_x("_swapped"), of_x("_split", trial.floats(block))};
  if (is_among(op, {"NORM", "RMS_NORM"})) return {of_x("", 2.0F)};
  if (op == "L2_NORM") return {of_x("", 6.0F)};  // which some rows are shorter than
  if (op == "REPEAT") return {of_x("", trial.floats({16, 3, 8, 2}))};
  if (op == "SSM_CONV")
    return {trial.make("ggml_ssm_conv", trial.floats({6, 5, 2, 1}), trial.floats({4, 5, 1, 1}))};
  if (is_among(op, {"SET", "ACC"})) {
    ggml_tensor* part = trial.floats({2, 2, 2, 2});
    const auto with = [&](const char* suffix) {
      return of_x(suffix, part, size_t{32}, size_t{192}, size_t{384}, size_t{12});
    };
    return {with(""), with("_inplace")};
  }
  if (op == "SCALE") return {of_x("_bias", 3.0F, 0.5F)};
  if (op == "CLAMP") return {of_x("", -0.5F, 1.5F)};
  if (op == "SOFT_MAX") {
    ggml_tensor* biased = of_x("_ext", trial.floats({8, 3, 1, 1}), 0.5F, 2.0F);
    call_named("ggml_soft_max_add_sinks", biased, trial.floats({4, 1, 1, 1}));
    return {of_x("_ext", trial.floats({8, 3, 2, 1}), 0.5F, 0.0F), biased};
  }
  if (op == "MUL_MAT") return {of_x("", trial.floats({8, 2, 8, 2}))};
  if (op == "CONCAT") return {of_x("", trial.floats({8, 1, 4, 2}), 1)};
  if (op == "CPY") return {of_x("", trial.floats({6, 32, 1, 1}))};
  if (op == "CONT") return {trial.make("ggml_cont", trial.make("ggml_transpose", x))};
  if (op == "SET_ROWS") return {of_x("", trial.floats({8, 2, 4, 2}), trial.indices({2, 0}))};
  if (op == "GET_ROWS")
    return {trial.make("ggml_get_rows", trial.floats({8, 5, 1, 1}), trial.indices({4, 0, 4}))};
  if (op == "LEAKY_RELU") return {of_x("", 0.25F, false)};
  if (op == "XIELU") return {of_x("", 0.5F, 1.5F, 0.25F, -0.5F)};
  if (op == "SWIGLU_OAI") return {of_x("", trial.floats(block), 1.5F, 2.0F)};
  if (op == "GROUP_NORM") return {of_x("", 2, 0.5F)};
  if (op == "FILL") return {of_x("", 2.5F)};
  if (op == "ROLL") return {of_x("", 3, -1, 2, 1)};
  if (op == "PAD") return {of_x("_ext", 1, 2, 3, 0, 0, 1, 1, 0)};
  if (op == "PAD_REFLECT_1D") return {of_x("", 2, 3)};
  if (op == "POOL_1D") return {of_x("", 0, 2, 2, 0), of_x("", 1, 2, 2, 0)};
  if (op == "POOL_2D")
    return {of_x("", 0, 3, 2, 2, 1, 1.0F, 0.0F), of_x("", 1, 3, 2, 2, 1, 1.0F, 0.0F)};
  if (is_among(op, {"CONV_2D", "CONV_2D_DW"})) {
    ggml_tensor* taps = trial.floats({3, 2, op == "CONV_2D" ? 4 : 1, 4});
    return {trial.make((function + "_direct").c_str(), taps, x, 2, 1, 1, 2, 1, 2)};
  }
  if (op == "ARANGE") return {trial.make("ggml_arange", 0.5F, 4.0F, 0.75F)};
  return nodes_with_own_inputs(op, trial);
}

}  // namespace

TrialCase::TrialCase(std::string_view op) {
  results = nodes_for(op, *this);
}

ggml_tensor* TrialCase::floats(const std::array<int64_t, 4>& extents, ggml_type type) {
  return input(tensor(type, extents), next_values(extents).data(), DType::f32);
}

ggml_tensor* TrialCase::positive_floats(const std::array<int64_t, 4>& extents) {
  std::vector<float> values = next_values(extents);
  for (float& value : values) value = 0.5F + std::abs(value);
  return input(tensor(stored_f32, extents), values.data(), DType::f32);
}

ggml_tensor* TrialCase::indices(const std::vector<int32_t>& values) {
  return input(tensor(stored_i32, {static_cast<int64_t>(values.size()), 1, 1, 1}), values.data(),
               DType::i32);
}

std::vector<float> TrialCase::next_values(const std::array<int64_t, 4>& extents) {
  std::vector<float> values(static_cast<size_t>(extents[0] * extents[1] * extents[2] * extents[3]));
  for (float& value : values) value = static_cast<float>(3 * std::sin(std::pow(++count_, 2)));
  return values;
}

ggml_tensor* TrialCase::input(ggml_tensor* tensor, const void* values, DType given) {
  tensor->flags |= GGML_TENSOR_FLAG_INPUT;  // and so not cached as a weight
  std::vector<char> bytes(api().span(tensor));
  convert(given, values, dtype_of(tensor), bytes.data(), static_cast<size_t>(count_of(tensor)));
  inputs.emplace_back(tensor, std::move(bytes));
  return tensor;
}

}  // namespace gpud::ggml
