#include <numeric>

#include "conformance/rig.hpp"

namespace gpud::test {
namespace {

struct Counted {
  std::vector<float> values;
  uint64_t launches;
};

Counted run_counted(const Rig& rig, bool fuses, const std::function<Tensor()>& compute) {
  rig.session.set_fusion(fuses);
  const uint64_t before = rig.session.counter("launches");
  const Tensor result = compute();
  const uint64_t launches = rig.session.counter("launches") - before;
  return {astype(result, DType::f32).to_vector<float>(), launches};
}

/// The launches that it takes when fused.
uint64_t check_fusion_keeps_bits(const Rig& rig, const std::function<Tensor()>& compute) {
  const Counted unfused = run_counted(rig, false, compute);
  const Counted fused = run_counted(rig, true, compute);
  CHECK(fused.values == unfused.values);
  CHECK(fused.launches <= unfused.launches);
  return fused.launches;
}

Tensor ten_ops(const Tensor& x, const Tensor& y, double scale) {
  const Tensor mixed = gpud::apply("tanh", {x * y + scale}) * x - y;
  return gpud::apply("sqrt", {gpud::apply("abs", {-(mixed * mixed) / 3})});
}

TEST_CASE("a chain of ten element-wise ops is one launch, and fusing changes no bit", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::f32, DType::f16}) {
    const Tensor x = rig.upload(rig.random_array(dtype, {37, 53}));
    const Tensor y = rig.upload(rig.random_array(dtype, {53}));
    const auto chain = [&] { return ten_ops(x, y, 0.5); };
    CHECK(run_counted(rig, false, chain).launches == 10);
    CHECK(check_fusion_keeps_bits(rig, chain) == 1);
  }
}

TEST_CASE("a widened integer keeps its sign in the ops that are fused with it", "[kernels]") {
  FOR_EACH_DEVICE();
  if (!rig.device.supports(DType::i64)) return;
  using Values = std::vector<int64_t>;
  const Tensor narrow = rig.session.upload({4}, std::vector<int32_t>{3, 0, -3, INT32_MIN});
  for (const DType dtype : {DType::i64, DType::u64}) {
    const auto wide = [&] { return astype(astype(narrow, dtype), DType::i64); };
    CHECK(gpud::apply("sign", {wide()}).to_vector<int64_t>() == Values{1, 0, -1, -1});
    CHECK(gpud::apply("abs", {wide()}).to_vector<int64_t>() == Values{3, 0, 3, 2147483648});
  }
}

TEST_CASE("new scalars, extents and offsets compile nothing and plan nothing") {
  FOR_EACH_DEVICE();
  const Tensor x = rig.upload(rig.random_array(DType::f32, {40, 53}));
  const Tensor y = rig.upload(rig.random_array(DType::f32, {53}));
  const auto run = [&](int64_t first, double scale) {
    ten_ops(x.slice(0, first, 40), y, scale);
    return std::pair(rig.session.counter("compilations"), rig.session.counter("cached_plans"));
  };
  rig.session.sync();
  const auto before = run(0, 0.25);
  for (int64_t first = 0; first < 5; ++first)
    CHECK(run(first, static_cast<double>(first)) == before);
}

TEST_CASE("softmax and the norms of short rows are one launch, on all but the CPU", "[kernels]") {
  FOR_EACH_DEVICE();
  if (rig.device.kind == "cpu") return;
  const Tensor x = rig.upload(rig.random_array(DType::f32, {5, 300}));
  const Tensor row = rig.upload(rig.random_array(DType::f32, {300}));
  CHECK(run_counted(rig, true, [&] {
          return gpud::apply("softmax", {x}, {{"axis", -1}});
        }).launches == 1);
  CHECK(run_counted(rig, true, [&] {
          return gpud::apply("layer_norm", {x, row, row}, {{"axis", -1}});
        }).launches == 1);
}

TEST_CASE("a bias and an activation fold into the matmul", "[kernels]") {
  FOR_EACH_DEVICE();
  // cuBLASLt and OpenBLAS make the product, and one more launch finishes it in place.
  const bool has_own_matmul =
      rig.device.id.starts_with("opencl") || rig.device.id.starts_with("vulkan");
  const Tensor x = rig.upload(rig.random_array(DType::f32, {2, 35, 19}));
  const Tensor weights = rig.upload(rig.random_array(DType::f32, {19, 45}));
  const Tensor bias = rig.upload(rig.random_array(DType::f32, {45}));
  const auto layer = [&] { return gpud::apply("gelu", {matmul(x, weights) + bias}); };
  CHECK(check_fusion_keeps_bits(rig, layer) == (has_own_matmul ? 1 : 2));
}

TEST_CASE("epilogues are right for deep, narrow, doubled and overwritten products") {
  FOR_EACH_DEVICE();
  const auto random = [&](const Shape& shape, DType dtype = DType::f32) {
    return rig.upload(rig.random_array(dtype, shape));
  };
  const Tensor wide = random({3, 20011});
  const Tensor square = random({9, 9});
  const Tensor row = random({9});
  const Tensor halves = random({9, 9}, DType::f16);
  const auto overwriting = [&](const Tensor& output, const Tensor& product, const Tensor& other) {
    apply_into(output, "add", {product, other});
    return output;
  };
  check_fusion_keeps_bits(
      rig, [&] { return matmul(wide, wide.matrix_transpose()) + row.slice(0, 0, 3); });
  check_fusion_keeps_bits(rig, [&] { return matmul(square, row) + row; });
  const Tensor vectors = random({2, 3, 1, 9});
  check_fusion_keeps_bits(rig, [&] { return matmul(vectors, square) + vectors.slice(1, 0, 1); });
  check_fusion_keeps_bits(rig, [&] { return matmul(halves, halves) * halves; });
  check_fusion_keeps_bits(rig, [&] { return matmul(halves, halves) + square; });
  check_fusion_keeps_bits(
      rig, [&] { return matmul(square, square) + matmul(square.matrix_transpose(), square); });
  check_fusion_keeps_bits(
      rig, [&] { return matmul(square.slice(1, 0, 0), square.slice(0, 0, 0)) + row; });
  check_fusion_keeps_bits(rig, [&] {
    const Tensor sums = gpud::apply("copy", {square});
    return overwriting(sums, matmul(square, square), sums);
  });
  check_fusion_keeps_bits(rig, [&] {
    const Tensor factor = gpud::apply("copy", {square});
    return overwriting(factor, matmul(factor, factor), row);
  });
  check_fusion_keeps_bits(rig, [&] {
    return overwriting(rig.session.zeros(DType::f32, {9, 9}).matrix_transpose(),
                       matmul(square, square), row);
  });
  check_fusion_keeps_bits(rig, [&] {
    return overwriting(rig.session.zeros(DType::f32, {10, 11}).slice(0, 1, 10).slice(1, 0, 9),
                       matmul(square, square), row);
  });
}

TEST_CASE("a fused op sees its inputs as they were when it was called") {
  FOR_EACH_DEVICE();
  const auto compute = [&](bool uploads) {
    const Tensor x = rig.session.upload({3}, std::vector<float>{1, 2, 3});
    const Tensor doubled = x * 2;
    const std::vector<float> others{10, 20, 30};
    if (uploads) {
      x.write(others.data(), sizeof(float) * others.size());
    } else {
      apply_into(x, "multiply", {x, rig.session.scalar(10)});
    }
    return doubled + x;
  };
  for (const bool uploads : {false, true}) {
    const Tensor result = compute(uploads);
    CHECK(result.to_vector<float>() == std::vector<float>{12, 24, 36});
  }

  const Tensor x = rig.session.upload({4}, std::vector<float>{1, 2, 3, 4});
  apply_into(x.slice(0, 1, 4), "add", {x.slice(0, 0, 3) * 10, x.slice(0, 1, 4)});
  CHECK(x.to_vector<float>() == std::vector<float>{1, 12, 23, 34});
}

TEST_CASE("a chain too long or too wide for one kernel takes a few") {
  FOR_EACH_DEVICE();
  std::vector<Tensor> terms;
  while (terms.size() < 40) terms.push_back(rig.upload(rig.random_array(DType::f32, {101})));
  const auto wide = [&] { return std::accumulate(terms.begin() + 1, terms.end(), terms[0]); };
  CHECK(check_fusion_keeps_bits(rig, wide) <= 20);

  const auto deep = [&] {
    Tensor x = terms[0];
    for (int i = 0; i < 200; ++i) x = (x + x) * 0.5;
    return x;
  };
  CHECK(check_fusion_keeps_bits(rig, deep) <= 20);
}

TEST_CASE("a chain of costly ops is cut into kernels with little code") {
  FOR_EACH_DEVICE();
  const Tensor x = rig.upload(rig.random_array(DType::f32, {1024}));
  const std::string op = GENERATE("sin", "pow", "remainder");
  const uint64_t compilations = rig.session.counter("compilations");
  const uint64_t launches = check_fusion_keeps_bits(rig, [&] {
    const Tensor base = gpud::apply("abs", {x});
    Tensor y = base;
    for (int i = 0; i < 60; ++i)
      y = op == "sin" ? gpud::apply(op, {y}) : gpud::apply(op, {base, y + 1});
    return y;
  });
  CHECK(launches >= 15);
  CHECK(launches <= 30);
  CHECK(rig.session.counter("compilations") - compilations <= 6);
}

}  // namespace
}  // namespace gpud::test
