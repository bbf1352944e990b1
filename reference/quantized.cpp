#include <cmath>

#include "reference/blocks.hpp"
#include "reference/table.hpp"

namespace gpud::reference {
namespace {

/// The index is that of a value, in an array that the blocks broadcast to.
Terms terms_at(const Array& blocks, Shape index) {
  const int64_t length = values_in_block(blocks.dtype);
  const auto within = static_cast<int>(index.back() % length);
  index.back() /= length;
  return terms_of(blocks, position(blocks.shape, index), within);
}

Expected dequantize(const Call& call) {
  const Array& blocks = call.inputs[0];
  Shape shape = blocks.shape.empty() ? Shape{1} : blocks.shape;
  shape.back() *= values_in_block(blocks.dtype);
  const Expected singles = tabulate(DType::f32, shape, [&](const Shape& index) {
    const auto [scaled, bias] = terms_at(blocks, index);
    return Estimate{static_cast<float>(scaled + bias)};
  });
  return cast(singles.array, call.dtype_or(DType::f32));
}

/// How far `fast` may move a sum of products with `row`. An element of that may be off by half a
/// step of 8 bits, and a weight by half a step of bf16. Such errors add up as their squares do.
Real rounding_slack(const Line& row, const Line& weights) {
  Real peak = 0;
  for (const Real value : row) peak = std::max(peak, std::abs(value));
  Real variance = 0;
  for (size_t k = 0; k < row.size(); ++k)
    variance += std::pow(weights[k] * (peak / 254 + std::abs(row[k]) / 256), 2) / 3;
  return 5 * std::sqrt(variance);
}

Expected quantized_matmul(const Call& call) {
  const bool is_fast = call.integer("fast") != 0;
  Array x = call.inputs[0];
  const Array& weight = call.inputs[1];
  if (x.shape.size() == 1) x.shape.insert(x.shape.begin(), 1);
  Shape shape = broadcast({x.shape.begin(), x.shape.end() - 2},
                          {weight.shape.begin(), weight.shape.end() - 2});
  shape.insert(shape.end(), {x.shape.end()[-2], weight.shape.end()[-2]});
  Expected product = tabulate(DType::f32, shape, [&](const Shape& index) {
    Shape in_x = index;
    Shape in_weight = index;
    in_weight.end()[-2] = index.back();
    Total total(DType::f32);
    Line row;
    Line weights;
    for (int64_t k = 0; k < x.shape.back(); ++k) {
      in_x.back() = in_weight.back() = k;
      const auto [scaled, bias] = terms_at(weight, in_weight);
      row.push_back(element(x, in_x));
      weights.push_back(scaled + bias);
      total.add(scaled, row.back());
      total.add(bias, row.back());
    }
    Estimate sum = total.stored_as(DType::f32);
    if (is_fast) sum.slack += rounding_slack(row, weights);
    return sum;
  });
  if (call.inputs[0].shape.size() == 1) product.array.shape.erase(product.array.shape.end() - 2);
  return product;
}

Array slice_of(const Array& array, size_t position, const Shape& shape) {
  const size_t count = array.values.size() / count_of(array.shape) * count_of(shape);
  const auto first = array.values.begin() + static_cast<ptrdiff_t>(position * count);
  return {array.dtype, shape, {first, first + static_cast<ptrdiff_t>(count)}};
}

Expected indexed_matmul(const Call& call) {
  const Array& x = call.inputs[0];
  const Array& indices = call.inputs[1];
  const Array& weights = call.inputs[2];
  const Shape rows(x.shape.begin(), x.shape.end() - 1);
  const DType dtype = has_blocks(weights.dtype) ? DType::f32 : as_float(promoted({x, weights}));
  Expected all{{dtype, broadcast(rows, indices.shape), {}}, {}};
  for_each_index(all.array.shape, [&](const Shape& index) {
    const auto choice = static_cast<int64_t>(element(indices, index) + weights.shape[0]);
    const Array row = slice_of(x, position(rows, index), {x.shape.back()});
    const Array matrix =
        slice_of(weights, choice % weights.shape[0], {weights.shape[1], weights.shape[2]});
    const Expected product = has_blocks(weights.dtype)
                                 ? quantized_matmul({"", {row, matrix}, call.attributes})
                                 : matmul(matrix, row, dtype, dtype);
    for (size_t i = 0; i < product.array.values.size(); ++i)
      all.append({product.array.values[i], product.slack.at(i)});
  });
  all.array.shape.push_back(weights.shape[1]);
  return all;
}

}  // namespace

References quantized_references() {
  return {{"dequantize", dequantize},
          {"quantized_matmul", quantized_matmul},
          {"indexed_matmul", indexed_matmul}};
}

}  // namespace gpud::reference
