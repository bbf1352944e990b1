#include "reference/samples.hpp"

#include <algorithm>

#include "reference/blocks.hpp"
#include "reference/table.hpp"

namespace gpud::reference {
namespace {

std::vector<Call> array_calls(std::mt19937& random, DType dtype) {
  const auto values = [&](const Shape& shape) { return random_array(dtype, shape, random); };
  const Array rows = values({3, 22});
  const Array signal = values({2, 4, 11});
  const Array image = values({2, 4, 5, 6});
  const Array ties = converted({DType::f64, {2, 5}, {3, 0, 1, 3, 0, 0, 7, 1, 0, 2}}, dtype);
  Array ordered = ties;
  ordered.shape = {10};
  std::ranges::sort(ordered.values);
  const Array indices{DType::i32, {2, 3}, {21, 0, 21, -2, 17, 4}};
  const std::vector<Attribute> borders{{"before", Shape{2, 1}}, {"after", Shape{0, 4}}};
  const Attribute typed{"dtype", dtype};
  return {
      {"roll", {signal}, {{"shift", Shape{-13, 1}}, {"axis", Shape{-1, 1}}}},
      {"tile", {rows}, {{"repetitions", Shape{2, 1, 3}}}},
      {"tril", {signal}, {{"k", 2}}},
      {"triu", {signal}, {{"k", -1}}},
      {"eye", {integer_scalar(3)}, {{"shape", Shape{5, 7}}, {"k", 1}, typed}},
      {"linspace", {integer_scalar(2), integer_scalar(90)}, {{"size", 7}, typed}},
      {"reflection_pad", {image}, borders},
      {"replication_pad", {image}, borders},
      {"circular_pad", {image}, borders},
      {"sort", {signal}, {{"axis", 1}}},
      {"argsort", {ties}, {{"descending", true}}},
      {"searchsorted", {ordered, ties}, {}},
      {"searchsorted", {ordered, ties}, {{"right", true}}},
      {"nonzero", {ties}, {}},
      {"unique_values", {ties}, {}},
      {"repeat", {rows, integer_scalar(2)}, {{"axis", 1}}},
      {"repeat", {rows, {DType::i32, {3}, {2, 0, 3}}}, {{"axis", 0}}},
      {"std", {rows}, {{"axis", -1}, {"correction", 1}}},
      {"count_nonzero", {ties}, {{"axis", -1}}},
      {"diff", {signal}, {{"axis", 1}, {"n", 2}}},
      {"vecdot", {signal, values(signal.shape)}, {{"axis", -2}}},
      {"tensordot", {signal, image}, {{"axis", Shape{1, 0}}, {"other_axis", Shape{-3, 0}}}},
      {"einsum:bij,biik->kbj", {signal, values({2, 4, 4, 3})}, {}},
      {"scatter_add", {rows, indices, values({2, 3})}, {{"axis", 1}}},
  };
}

std::vector<Call> layer_calls(std::mt19937& random, DType dtype) {
  const auto values = [&](const Shape& shape) { return random_array(dtype, shape, random); };
  const Array rows = values({3, 22});
  const Array signal = values({2, 4, 11});
  const Array image = values({2, 4, 5, 6});
  const Array volume = values({1, 2, 4, 3, 5});
  const Array weight = values({4}), bias = values({4});
  const Array variance = converted({DType::f64, {4}, {1, 2, 30, 7}}, dtype);
  Array grid = random_array(DType::f32, {2, 3, 4, 2}, random);
  for (Real& coordinate : grid.values) coordinate *= 2;  // so that some lie outside
  return {
      {"elu", {rows}, {{"alpha", 0.5}}},
      {"celu", {rows}, {{"alpha", 2.0}}},
      {"leaky_relu", {rows}, {{"negative_slope", 0.25}}},
      {"prelu", {signal, weight}, {}},
      {"glu", {signal}, {{"axis", 1}}},
      {"batch_norm", {image, values({4}), variance, weight, bias}, {{"eps", 0.125}}},
      {"group_norm", {image, weight, bias}, {{"groups", 2}}},
      {"instance_norm", {signal, weight}, {{"eps", 0.125}}},
      {"conv3d",
       {volume, values({4, 2, 3, 2, 2}), bias},
       {{"stride", Shape{2, 1, 2}}, {"padding", 1}}},
      {"conv_transpose1d",
       {signal, values({4, 2, 3}), bias},
       {{"groups", 2}, {"dilation", 2}, {"padding", 1}}},
      {"conv_transpose2d",
       {image, values({4, 2, 3, 2}), bias},
       {{"groups", 2}, {"stride", 2}, {"padding", 1}, {"output_padding", Shape{1, 0}}}},
      {"conv_transpose3d", {volume, values({2, 3, 2, 2, 2})}, {{"stride", 2}}},
      {"overlap_add", {signal}, {{"stride", 4}}},
      {"stft", {rows, values({8})}, {{"size", 8}, {"stride", 3}}},
      {"adaptive_avg_pool1d", {signal}, {{"size", 4}}},
      {"adaptive_avg_pool2d", {image}, {{"size", Shape{1, 3}}}},
      {"adaptive_max_pool1d", {signal}, {{"size", 1}}},
      {"adaptive_max_pool2d", {image}, {{"size", Shape{3, 7}}}},
      {"grid_sample", {image, grid}, {}},
      {"grid_sample",
       {image, grid},
       {{"interpolation_mode", 1}, {"padding_mode", 1}, {"align_corners", true}}},
      {"grid_sample", {image, grid}, {{"interpolation_mode", 2}, {"padding_mode", 2}}},
  };
}

}  // namespace

std::vector<Call> composed_calls(std::mt19937& random, DType dtype) {
  if (has_blocks(dtype)) return {};
  std::vector<Call> calls = array_calls(random, dtype);
  std::ranges::move(layer_calls(random, dtype), std::back_inserter(calls));
  const Attribute matrix{"shape", Shape{5, 7}};
  for (const Function& function : composed_functions())
    calls.push_back(elementwise_call(function, dtype, random));
  if (is_float(dtype)) {
    for (const char* op : {"rand", "randn"})
      calls.push_back({op, {integer_scalar(4'000'000'000)}, {matrix, {"dtype", dtype}}});
  } else {
    calls.push_back({"random_bits", {random_array(dtype, {}, random)}, {matrix}});
  }
  return calls;
}

}  // namespace gpud::reference
