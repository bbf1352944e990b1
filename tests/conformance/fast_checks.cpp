#include "conformance/fast_checks.hpp"

#include <cmath>
#include <cstring>
#include <span>

#include "reference/blocks.hpp"

namespace gpud::test {
namespace {

std::vector<float> floats_of(const Tensor& tensor) {
  return astype(tensor, DType::f32).to_vector<float>();
}

}  // namespace

Tensor activations(Rig& rig, int64_t count, int64_t depth) {
  constexpr std::array sizes{3e7F, 1.0F, 1e-9F};
  std::normal_distribution<float> normal;
  std::vector<float> values(count * depth);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = normal(rig.random) * sizes.at(i / depth % sizes.size());
  return rig.session.upload({count, depth}, values);
}

// Rounding errors are independent, so they add up as their squares do.
int count_wrong(const Tensor& result, const Tensor& x, const Tensor& weights) {
  const auto depth = static_cast<size_t>(x.shape().back());
  const std::vector<float> rows = floats_of(x);
  const std::vector<float> columns = floats_of(weights);
  const std::vector<float> sums = floats_of(result);
  const size_t width = columns.size() / depth;
  int wrong = 0;
  for (size_t i = 0; i < sums.size(); ++i) {
    const std::span row(&rows[i / width * depth], depth);
    const double peak = std::abs(std::ranges::max(row, {}, [](float v) { return std::abs(v); }));
    double sum = 0;
    double variance = 0;
    for (size_t k = 0; k < depth; ++k) {
      const double weight = columns[i % width * depth + k];
      const double most = weight * (peak / 254 + std::abs(row[k]) / 256);
      sum += weight * row[k];
      variance += most * most / 3;
    }
    wrong += std::abs(sums[i] - sum) <= 5 * std::sqrt(variance) ? 0 : 1;
  }
  return wrong;
}

Tensor random_blocks(Rig& rig, DType dtype, int64_t rows, int64_t depth) {
  return rig.upload(rig.random_array(dtype, {rows, depth / values_in_block(dtype)}));
}

void check_quantized(Rig& rig, DType dtype, int64_t count, int64_t rows, int64_t depth) {
  CAPTURE(name_of(dtype), count, rows, depth);
  const Tensor weight = random_blocks(rig, dtype, rows, depth);
  const Tensor x = activations(rig, count, depth);
  CHECK(count_wrong(gpud::apply("quantized_matmul", {x, weight}, fast), x,
                    gpud::apply("dequantize", {weight})) == 0);
}

void check_experts(Rig& rig, DType dtype) {
  constexpr int64_t experts = 6;
  constexpr int64_t depth = 256;
  const bool has_blocks = is_quantized(dtype);
  const Array weights =
      rig.random_array(dtype, {experts, 19, has_blocks ? depth / values_in_block(dtype) : depth});
  for (const auto& [tokens, rows_of_token] : {std::pair{1, 1}, {5, 2}, {35, 1}, {130, 2}}) {
    // The last expert is never chosen, and the first by half of the rows.
    Array indices{DType::i32, {tokens, 2}, {}};
    while (std::ssize(indices.values) < count_of(indices.shape))
      indices.values.push_back(rig.random() % 2 * (rig.random() % (experts - 1)));
    const Array x = rig.random_array(DType::f32, {tokens, rows_of_token, depth});
    for (const bool is_fast : {false, has_blocks})
      check_call(rig, {"indexed_matmul", {x, indices, weights}, {{"fast", is_fast}}});
  }
}

void check_extreme_factors(Rig& rig) {
  constexpr int64_t rows = 64;
  constexpr int64_t depth = 512;
  constexpr size_t block_size = 34;
  // Blocks of q8_0 whose scale is 65,504 or 2^-24, in alternate rows.
  std::vector<uint8_t> bytes(rows * depth / 32 * block_size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(rig.random());
  for (size_t block = 0; block * block_size < bytes.size(); ++block) {
    const uint16_t scale = block / (depth / 32) % 2 == 0 ? 0x7bff : 1;
    std::memcpy(&bytes[block * block_size], &scale, sizeof scale);
  }
  const Tensor weight =
      rig.session.upload(DType::q8_0, {rows, depth / 32}, bytes.data(), bytes.size());
  const Tensor values = gpud::apply("dequantize", {weight});
  for (const int64_t count : {1, 20, 150}) {
    CAPTURE(count);
    const Tensor x = activations(rig, count, depth);
    CHECK(count_wrong(gpud::apply("quantized_matmul", {x, weight}, fast), x, values) == 0);

    std::vector<float> lone(count * depth);
    lone[7] = std::numeric_limits<float>::max();
    const Tensor peak = rig.session.upload({count, depth}, lone);
    CHECK(count_wrong(gpud::apply("quantized_matmul", {peak, weight.slice(0, 1, rows, 2)}, fast),
                      peak, values.slice(0, 1, rows, 2)) == 0);
  }
}

void check_spoiled_factors(Rig& rig) {
  constexpr int64_t depth = 512;
  const Tensor blocks = random_blocks(rig, DType::q4_0, 40, depth);
  const Tensor halves = rig.upload(rig.random_array(DType::f16, {40, depth})).permute({1, 0});
  for (const int64_t count : {2, 20, 150}) {
    for (const float bad : {NAN, -INFINITY}) {
      CAPTURE(count, bad);
      std::vector<float> values(count * depth, 1);
      values[depth + 77] = bad;
      const Tensor x = rig.session.upload({count, depth}, values);
      for (const Tensor& result : {gpud::apply("quantized_matmul", {x, blocks}, fast),
                                   gpud::apply("matmul", {x, halves}, fast)}) {
        const std::vector<float> sums = floats_of(result);
        int wrong = 0;
        for (size_t i = 0; i < sums.size(); ++i) wrong += std::isfinite(sums[i]) == (i / 40 == 1);
        CHECK(wrong == 0);
      }
    }
  }
}

void check_fast_floats(Rig& rig) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32}) {
    const Tensor weight = rig.upload(rig.random_array(dtype, {130, 200}));
    for (const int64_t count : {5, 131}) {
      CAPTURE(name_of(dtype), count);
      const Tensor x = activations(rig, count, 200);
      CHECK(count_wrong(gpud::apply("matmul", {x, weight.permute({1, 0})}, fast), x, weight) == 0);
      if (count == 5) continue;
      const Tensor turned = gpud::apply("matmul", {weight, x.permute({1, 0})}, fast);
      CHECK(count_wrong(turned.permute({1, 0}), x, weight) == 0);
    }
  }
}

}  // namespace gpud::test
