#include "reference/samples.hpp"

#include <cmath>

#include "reference/blocks.hpp"

namespace gpud::reference {
namespace {

/// As attention's masks do. Some drivers compile on the assumption that nothing is infinite.
void mask(Array& scores) {
  for (size_t i = 0; i < scores.values.size(); i += 3) scores.values[i] = -INFINITY;
}

/// So many rows reach each kind of kernel that rounds.
void add_fast_products(DType dtype, std::mt19937& random, std::vector<Call>& calls) {
  const Array weight = random_array(dtype, {9, 512 / values_in_block(dtype)}, random);
  for (const int64_t rows : {2, 17, 100}) {
    calls.push_back({"quantized_matmul",
                     {random_array(DType::f32, {rows, 512}, random), weight},
                     {{"fast", true}}});
  }
}

/// As in a language model: grouped heads over a masked cache, which is long enough to be striped.
void add_cached_attention(DType dtype, std::mt19937& random, std::vector<Call>& calls) {
  const Array cache = random_array(dtype, {1, 520, 64}, random);
  for (const int64_t queries : {1, 5}) {
    Array hidden = random_array(dtype, {queries, 520}, random);
    mask(hidden);
    calls.push_back({"scaled_dot_product_attention",
                     {random_array(DType::f32, {4, queries, 64}, random), cache, cache, hidden},
                     {{"scale", 1.0}, {"fast", true}}});
  }
}

/// A GPU takes such a row in several chunks, and has further kernels to join them.
void add_long_row(std::mt19937& random, std::vector<Call>& calls) {
  Call call = calls.at(0);
  call.inputs[0] = random_array(call.inputs[0].dtype, {2, 4200}, random);
  if (call.op.ends_with("topk")) call.attributes = {{"k", 1100}};
  calls.push_back(std::move(call));
}

}  // namespace

Call elementwise_call(const Function& function, DType dtype, std::mt19937& random) {
  Call call{function.name, {}, {}};
  while (call.inputs.size() < function.arity)
    call.inputs.push_back(random_array(dtype, {3, 37}, random));
  // Drivers' activation functions have been known to overflow at these.
  auto place = call.inputs[0].values.begin();
  for (const Real value : {0.0L, 20.625L, -20.625L, 100.0L, -100.0L}) {
    *place++ = convert_value(value, DType::f64, dtype);
  }
  return call;
}

std::vector<Call> sample_calls(std::mt19937& random, DType dtype, int64_t batch) {
  const auto values = [&](const Shape& shape) { return random_array(dtype, shape, random); };
  const Array rows = values({batch, 37});
  const Array signal = values({batch, 4, 11});
  const Array image = values({batch, 2, 7, 6});
  const Array indices{DType::i32, {4}, {36, 0, -2, 17}};
  const Array choices{DType::i32, {4, 1}, {2, 0, -2, 2}};
  const Attribute last{"axis", -1};
  // Not every device can sum in i64, the default for integers.
  const Attribute summed{"dtype", is_float(dtype) || bytes_of(dtype) >= 4 ? dtype : DType::i32};
  // Integers would make scores so large that one weight is 1 and the rest are 0.
  const Attribute scale{"scale", is_float(dtype) ? 0.9 : 1e-4};
  const Array step = is_float(dtype) ? float_scalar(0.3) : integer_scalar(3);
  if (has_blocks(dtype)) {
    const Array x = random_array(DType::f32, {batch, 3 * values_in_block(dtype)}, random);
    return {{"dequantize", {values({batch, 3})}, {}},
            {"quantized_matmul", {x, values({37, 3})}, {}},
            {"indexed_matmul", {x, choices, values({3, 5, 3})}, {}}};
  }
  return {
      {"copy", {rows}, {}},
      {"astype", {rows}, {{"dtype", DType::f32}}},
      {"sum", {rows}, {last, summed}},
      {"prod", {values({batch, 5})}, {last, summed}},
      {"min", {rows}, {last}},
      {"max", {rows}, {last}},
      {"any", {rows}, {last}},
      {"all", {rows}, {last}},
      {"mean", {rows}, {last}},
      {"var", {rows}, {last, {"correction", 1}}},
      {"argmin", {rows}, {last}},
      {"argmax", {rows}, {last}},
      {"cumulative_sum", {rows}, {last, summed}},
      {"cumulative_prod", {values({batch, 5})}, {last, summed}},
      {"topk", {rows}, {{"k", 5}}},
      {"argtopk", {rows}, {{"k", 5}}},
      {"full", {values({batch, 1})}, {{"shape", Shape{batch, 37}}}},
      {"arange", {integer_scalar(2), integer_scalar(2 + 9 * batch), step}, {{"dtype", dtype}}},
      {"concat", {rows, values({batch, 6})}, {last}},
      {"pad", {rows, bool_scalar(true)}, {{"before", 2}, {"after", 3}}},
      {"take", {rows, indices}, {last}},
      {"take_along_axis", {rows, {DType::i32, {1, 4}, indices.values}}, {}},
      {"index_copy", {rows, indices, values({batch, 4})}, {last}},
      {"index_add", {rows, indices, values({batch, 4})}, {last}},
      {"matmul", {rows, values({37, 5})}, {}},
      {"indexed_matmul", {rows, choices, values({3, 5, 37})}, {}},
      {"softmax", {rows}, {}},
      {"log_softmax", {rows}, {}},
      {"layer_norm", {rows, values({37}), values({37})}, {}},
      {"rms_norm", {rows, values({37})}, {}},
      {"rotary_embedding", {values({batch, 4, 10}), indices}, {}},
      {"scaled_dot_product_attention",
       {signal, values({batch, 9, 11}), values({batch, 9, 5})},
       {scale}},
      {"conv1d", {signal, values({3, 4, 3}), values({3})}, {{"padding", 1}}},
      {"conv2d", {image, values({9, 2, 3, 2}), values({9})}, {{"padding", 1}}},
      {"max_pool1d", {signal}, {{"kernel_size", 3}, {"padding", 1}}},
      {"max_pool2d", {image}, {{"kernel_size", 3}, {"padding", 1}}},
      {"avg_pool1d", {signal}, {{"kernel_size", 3}, {"padding", 1}}},
      {"avg_pool2d", {image}, {{"kernel_size", 3}, {"padding", 1}}},
      {"upsample_nearest2d", {image}, {{"size", Shape{9, 5}}}},
      {"upsample_bilinear2d", {image}, {{"size", Shape{10, 5}}}},
      {"upsample_bicubic2d", {image}, {{"size", Shape{10, 3}}, {"antialias", true}}},
  };
}

std::set<std::string> tried_ops(DType dtype) {
  std::mt19937 random(1);
  std::set<std::string> ops;
  for (const Call& call : sample_calls(random, dtype, 1)) ops.insert(call.op);
  for (const Function& function : all_functions()) {
    if (!has_blocks(dtype)) ops.insert(function.name);
  }
  return ops;
}

std::vector<Call> trial_calls(const std::string& op, DType dtype, bool quick) {
  std::mt19937 random(1);
  for (const Function& function : all_functions()) {
    if (function.name == op && !has_blocks(dtype))
      return {elementwise_call(function, dtype, random)};
  }
  const auto values = [&](const Shape& shape) { return random_array(dtype, shape, random); };
  if (op == "matmul" && quick) return {{op, {values({48, 64}), values({64, 40})}, {}}};

  std::vector<Call> calls = sample_calls(random, dtype);
  std::erase_if(calls, [&](const Call& call) { return call.op != op; });
  if (op == "astype" && !has_blocks(dtype))
    calls.push_back({op, {random_array(DType::f32, {3, 37}, random)}, {{"dtype", dtype}}});
  if (is_float(dtype) && (op == "softmax" || op == "log_softmax")) mask(calls.at(0).inputs[0]);
  if (quick) return calls;
  if (op == "quantized_matmul" && has_blocks(dtype)) add_fast_products(dtype, random, calls);
  for (const char* chunked : {"argmin", "argmax", "cumulative_sum", "topk", "argtopk"}) {
    if (op == chunked && !has_blocks(dtype)) add_long_row(random, calls);
  }
  if (!is_float(dtype)) return calls;
  if (op == "matmul") calls.push_back({op, {values({131, 136}), values({136, 260})}, {}});
  if (op == "scaled_dot_product_attention") {
    const Shape heads{1, 2, 80, 64};
    calls.push_back({op, {values(heads), values(heads), values(heads)}, {{"is_causal", true}}});
    if (dtype != DType::f64) add_cached_attention(dtype, random, calls);
  }
  return calls;
}

}  // namespace gpud::reference
