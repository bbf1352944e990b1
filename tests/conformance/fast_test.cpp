// `fast` precision, on the default kernels. tuning_test.cpp has the tuned ones.

#include "conformance/fast_checks.hpp"
#include "reference/blocks.hpp"

namespace gpud::test {
namespace {

TEST_CASE("fast products with every quantized dtype are within their rounding", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : quantized_dtypes(2)) {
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

TEST_CASE("each row meets the matrix that its index names", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::q4_k, DType::f16}) check_experts(rig, dtype);
}

TEST_CASE("fast products keep huge weights and activations finite") {
  FOR_EACH_DEVICE();
  check_extreme_factors(rig);
}

TEST_CASE("a fast product hides no NaN or infinity") {
  FOR_EACH_DEVICE();
  check_spoiled_factors(rig);
}

TEST_CASE("fast products of floats are within their rounding") {
  FOR_EACH_DEVICE();
  check_fast_floats(rig);
}

TEST_CASE("a fast convolution is within its rounding") {
  FOR_EACH_DEVICE();
  const Tensor x = activations(rig, 150, 40);  // a pixel to a row
  const Tensor weight = rig.upload(rig.random_array(DType::f16, {9, 40}));
  const Tensor result = gpud::apply("conv1d", {x.permute({1, 0}), weight.expand_dims(2)}, fast);
  CHECK(count_wrong(result.permute({1, 0}), x, weight) == 0);
}

TEST_CASE("a fast product takes a vector that was normed in f64") {
  FOR_EACH_DEVICE();
  if (!rig.device.supports(DType::f64)) return;
  const Tensor x = astype(activations(rig, 1, 256), DType::f64);
  const Tensor weight = random_blocks(rig, DType::q8_0, 40, 256);
  const auto normed = [&] { return astype(gpud::apply("rms_norm", {x}), DType::f32); };
  const Tensor result = gpud::apply("quantized_matmul", {normed(), weight}, fast);
  rig.session.sync();
  CHECK(count_wrong(result, normed(), gpud::apply("dequantize", {weight})) == 0);
}

TEST_CASE("the CPU rounds a vector only for a fast product") {
  FOR_EACH_DEVICE();
  if (rig.device.id != "cpu:0") return;
  const Call exact{"quantized_matmul",
                   {rig.random_array(DType::f32, {256}), rig.random_array(DType::q8_0, {40, 8})},
                   {}};
  const Call rounded{exact.op, exact.inputs, fast};
  check_call(rig, exact);
  check_call(rig, rounded);
  CHECK(download(run_call(rig, exact)).values != download(run_call(rig, rounded)).values);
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
