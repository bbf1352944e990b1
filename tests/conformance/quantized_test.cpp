#include <cmath>

#include "conformance/checks.hpp"
#include "reference/blocks.hpp"
#include "reference/samples.hpp"

namespace gpud::test {
namespace {

Array vectors_for(Rig& rig, const Array& weight, Shape shape, DType dtype = DType::f32) {
  shape.push_back(weight.shape.back() * values_in_block(weight.dtype));
  return rig.random_array(dtype, shape);
}

TEST_CASE("every quantized dtype is decoded exactly, and multiplied", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : quantized_dtypes(0)) {
    for (const Call& call : sample_calls(rig.random, dtype)) check_call(rig, call);
    // Longer than a step of all the lanes, and than a chunk on the CPU.
    const Array weight = rig.random_array(dtype, {5, 2304 / values_in_block(dtype)});
    check_call(rig, {"quantized_matmul", {vectors_for(rig, weight, {}), weight}, {}});
  }
}

TEST_CASE("an infinity meets quantized weights as it meets their values", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : quantized_dtypes(1)) {
    CAPTURE(name_of(dtype));
    const Tensor weight = rig.upload(rig.random_array(dtype, {5, 2304 / values_in_block(dtype)}));
    const std::vector<float> values = gpud::apply("dequantize", {weight}).to_vector<float>();
    for (const size_t k : {0, 1000, 1253, 2303}) {
      std::vector<float> x(2304, 1);
      x[k] = INFINITY;
      const std::vector<float> sums =
          gpud::apply("quantized_matmul", {rig.session.upload({2304}, x), weight})
              .to_vector<float>();
      for (size_t row = 0; row < sums.size(); ++row) {
        const float expected = values[row * x.size() + k] * INFINITY;
        CHECK((std::isnan(expected) ? std::isnan(sums[row]) : sums[row] == expected));
      }
    }
  }
}

TEST_CASE("quantized weights broadcast, and meet any number of vectors") {
  FOR_EACH_DEVICE();
  const auto check = [&](const Shape& vectors, const Shape& rows, DType dtype = DType::f32) {
    const Array weight = rig.random_array(DType::q5_0, rows);
    check_call(rig, {"quantized_matmul", {vectors_for(rig, weight, vectors, dtype), weight}, {}});
  };
  for (const int64_t count : {0, 1, 8, 9}) check({2, 1, count}, {3, 7, 2});
  check({}, {2, 1, 1});
  check({2}, {4, 0});
  check({2}, {3500, 1});  // more than the least binding range
  check({1}, {2, 600});
  for (const int64_t count : {2, 20}) check({count}, {3, 2}, DType::f16);
  for (const DType dtype : {DType::f16, DType::bf16})
    check_call(rig, {"dequantize", {rig.random_array(DType::q4_k, {3, 2})}, {{"dtype", dtype}}});
  check_call(rig, {"dequantize", {rig.random_array(DType::q8_0, {})}, {}});
}

TEST_CASE("views of blocks are copied, gathered, scattered and multiplied") {
  FOR_EACH_DEVICE();
  const Tensor blocks = rig.upload(rig.random_array(DType::q4_0, {6, 5}));
  const auto values_of = [](const Tensor& some) {
    return gpud::apply("dequantize", {some.expand_dims(-1)});
  };
  const Tensor values = values_of(blocks);
  const auto check_same = [&](const auto& move) {
    CHECK(values_of(move(blocks)).template to_vector<float>() ==
          move(values).template to_vector<float>());
  };
  const auto odd_view = [](const Tensor& x) { return x.slice(0, 5, 0, -2).slice(1, 1, 5, 2); };
  const Tensor indices = rig.session.upload({2}, std::vector{4, 1});
  check_same(odd_view);
  check_same([&](const Tensor& x) { return gpud::apply("copy", {odd_view(x)}); });
  check_same([&](const Tensor& x) { return gpud::apply("take", {x, indices}, {{"axis", 0}}); });
  check_same([&](const Tensor& x) { return gpud::apply("take", {x, indices}, {{"axis", 1}}); });
  check_same(
      [&](const Tensor& x) { return gpud::apply("index_copy", {x, indices, x.slice(0, 2, 4)}); });

  const Tensor x = rig.upload(rig.random_array(DType::f32, {65})).slice(0, 1, 65);
  const Tensor output = rig.session.zeros(DType::f32, {6}).slice(0, 0, 6, 2);
  apply_into(output, "quantized_matmul", {x, odd_view(blocks)});
  CHECK(output.to_vector<float>() ==
        gpud::apply("quantized_matmul",
                    {gpud::apply("copy", {x}), gpud::apply("copy", {odd_view(blocks)})})
            .to_vector<float>());
}

TEST_CASE("no other op takes or makes blocks") {
  Rig rig(device_ids().front());
  const Array blocks = rig.random_array(DType::q8_0, {2, 1});
  const Array x = vectors_for(rig, blocks, {2});
  for (Call& call : sample_calls(rig.random, DType::f32)) {
    if (call.inputs[0].is_scalar || call.op == "copy" || call.op.starts_with("take")) continue;
    call.inputs[0] = rig.random_array(DType::q8_0, call.inputs[0].shape);
    check_refused(rig, call, "q8_0");
  }
  check_refused(rig, {"add", {x, blocks}, {}}, "dequantize it first");
  check_refused(rig, {"astype", {x}, {{"dtype", DType::q8_0}}}, "are uploaded");
  check_refused(rig, {"dequantize", {x}, {}}, "must be quantized");
  check_refused(rig, {"dequantize", {blocks}, {{"dtype", DType::i32}}}, "f32, f16 or bf16");
  check_refused(rig, {"quantized_matmul", {rig.random_array(DType::f32, {33}), blocks}, {}},
                "differ");
  check_refused(rig, {"copy", {rig.random_array(DType::q8_0, Shape(GPUD_MAX_RANK, 1))}, {}},
                "at most 31");
  CHECK_ERROR(rig.upload(blocks).as_strided(DType::q5_1, 2, {1}, {1}), "invalid", "not aligned");
}

}  // namespace
}  // namespace gpud::test
