// `fast` precision. Rounding errors are independent, so they add up as their squares do.

#include <cmath>
#include <cstring>
#include <span>

#include "conformance/checks.hpp"
#include "reference/quantized.hpp"

namespace gpud::test {
namespace {

const std::vector<Attribute> fast{{"fast", true}};

std::vector<float> floats_of(const Tensor& tensor) {
  return astype(tensor, DType::f32).to_vector<float>();
}

/// Rows of very different sizes, one of them far past f16's range.
Tensor activations(Rig& rig, int64_t count, int64_t depth) {
  constexpr std::array sizes{3e7F, 1.0F, 1e-9F};
  std::normal_distribution<float> normal;
  std::vector<float> values(count * depth);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = normal(rig.random) * sizes.at(i / depth % sizes.size());
  return rig.session.upload({count, depth}, values);
}

/// How many results of x times the transposed weights are further off than rounding explains. An
/// element of x may be off by half a step of 8 bits, and a weight by half a step of bf16.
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

TEST_CASE("fast products with every quantized dtype are within their rounding", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : all_dtypes()) {
    if (!is_quantized(dtype)) continue;
    check_quantized(rig, dtype, 2, 67, 1280);
    if (needs_gpu()) {
      for (const int64_t count : {5, 40, 200}) check_quantized(rig, dtype, count, 301, 1280);
    }
  }
}

TEST_CASE("fast quantized products take any size") {
  FOR_EACH_DEVICE();
  check_quantized(rig, DType::q4_0, 1, 1, 32);
  check_quantized(rig, DType::q4_0, 3, 700, 96);
  for (const int64_t count : {11, 70, 150}) check_quantized(rig, DType::q4_0, count, 100, 416);
  if (!needs_gpu()) return;
  for (const int64_t depth : {256, 14336, 28672, 40960}) {
    for (const int64_t count : {1, 17}) check_quantized(rig, DType::q6_k, count, 530, depth);
  }
}

TEST_CASE("fast products keep huge weights and activations finite") {
  FOR_EACH_DEVICE();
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

TEST_CASE("a fast product hides no NaN or infinity") {
  FOR_EACH_DEVICE();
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

TEST_CASE("fast products of floats are within their rounding") {
  FOR_EACH_DEVICE();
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

TEST_CASE("a fast convolution is within its rounding") {
  FOR_EACH_DEVICE();
  const Tensor x = activations(rig, 150, 40);  // a pixel to a row
  const Tensor weight = rig.upload(rig.random_array(DType::f16, {9, 40}));
  const Tensor result = gpud::apply("conv1d", {x.permute({1, 0}), weight.expand_dims(2)}, fast);
  CHECK(count_wrong(result.permute({1, 0}), x, weight) == 0);
}

TEST_CASE("fast siblings take a norm of their vector", "[kernels]") {
  FOR_EACH_DEVICE();
  const Tensor x = activations(rig, 2, 512);
  const Tensor gate = random_blocks(rig, DType::q4_k, 150, 512);
  const Tensor up = random_blocks(rig, DType::q4_k, 150, 512);
  const Tensor other = random_blocks(rig, DType::q6_k, 33, 512);
  const auto normed = [&] { return gpud::apply("rms_norm", {x}); };
  const auto product = [](const Tensor& vector, const Tensor& weight) {
    return gpud::apply("quantized_matmul", {vector, weight}, fast);
  };
  std::vector<Tensor> results;
  {
    const Tensor vector = normed();
    const Tensor first = product(vector, gate);
    results = {first, first - product(vector, up), product(vector, other)};
  }
  rig.session.sync();
  const auto values = [](const Tensor& blocks) { return gpud::apply("dequantize", {blocks}); };
  CHECK(count_wrong(results[0], normed(), values(gate)) == 0);
  CHECK(count_wrong(results[0] - results[1], normed(), values(up)) == 0);
  CHECK(count_wrong(results[2], normed(), values(other)) == 0);
}

}  // namespace
}  // namespace gpud::test
