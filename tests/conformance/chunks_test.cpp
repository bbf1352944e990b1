// Ranking and scanning, at the lengths where a row takes one more chunk, run or launch.

#include <cmath>

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

/// With many ties and some NaN, so that a sort that is not stable shows.
Array crowded_values(Rig& rig, const Shape& shape, DType dtype = DType::f32) {
  Array array = rig.random_array(DType::f32, shape);
  array.dtype = dtype;
  for (Real& value : array.values) value = std::round(40 * value);
  for (size_t i = 600; is_float(dtype) && i < array.values.size(); i += 1013) array.values[i] = NAN;
  return array;
}

/// Integers, so that one element missed or counted twice shows.
Call integer_scan(Rig& rig, const Shape& shape, int64_t axis) {
  return {"cumulative_sum",
          {rig.random_array(DType::i32, shape)},
          {{"axis", axis}, {"dtype", DType::i32}}};
}

TEST_CASE("chunk borders do not show in a ranking", "[long]") {
  FOR_EACH_DEVICE();
  for (const int64_t length : {1023, 1024, 1025, 2049, 4096, 4097}) {
    const Array x = crowded_values(rig, {2, length});
    for (const int64_t k : {int64_t{3}, int64_t{256}, int64_t{257}, length - 1, length})
      check_call(rig, {"argtopk", {x}, {{"k", k}, {"largest", false}}});
    check_call(rig, {"topk", {x}, {{"k", length}}});
    for (const char* op : {"argmin", "argmax"}) check_call(rig, {op, {x}, {{"axis", 1}}});
  }
}

TEST_CASE("chunk borders do not show in a ranking of rows that lie side by side") {
  FOR_EACH_DEVICE();
  const Array x = crowded_values(rig, {1153, 17});
  check_call(rig, {"argmin", {x}, {{"axis", 0}}});
  for (const int64_t k : {5, 1100}) check_call(rig, {"argtopk", {x}, {{"axis", 0}, {"k", k}}});
}

TEST_CASE("chunk borders do not show in a ranking of many short rows", "[long]") {
  FOR_EACH_DEVICE();
  for (const int64_t length : {3, 48, 49, 129}) {
    const Array x = crowded_values(rig, {515, length});
    for (const int64_t k : {int64_t{1}, int64_t{2}, length})
      check_call(rig, {"argtopk", {x}, {{"k", k}}});
  }
}

TEST_CASE("chunk borders do not show in a ranking of wide or narrow dtypes", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::f16, DType::f64, DType::i64}) {
    if (!rig.device.supports(dtype)) continue;
    check_call(rig, {"argtopk", {crowded_values(rig, {2100}, dtype)}, {{"k", 2000}}});
  }
}

TEST_CASE("a sort whose positions are not wanted gives the same values") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::f32, DType::f16, DType::f64, DType::i8, DType::u32}) {
    if (!rig.device.supports(dtype)) continue;
    const Array x = rig.random_array(dtype, {2, 1100});
    check_call(rig, {"topk", {x}, {{"k", 1100}, {"largest", dtype == DType::f16}}});
  }
  std::vector<float> zeros(99);
  for (size_t i = 0; i < zeros.size(); i += 3) zeros[i] = -0.0F;
  const auto sorted = gpud::apply("sort", {rig.session.upload({99}, zeros)}).to_vector<float>();
  for (size_t i = 0; i < zeros.size(); ++i) REQUIRE(std::signbit(sorted[i]) == (i % 3 == 0));
}

// The minimal profile's bindings hold only a few of these runs at once.
TEST_CASE("chunk borders do not show in a ranking of many runs", "[long]") {
  FOR_EACH_DEVICE();
  const Array x = crowded_values(rig, {2, 9001});
  for (const int64_t k : {1500, 2049, 9001}) check_call(rig, {"argtopk", {x}, {{"k", k}}});
  check_call(rig, {"argtopk", {x}, {{"k", 1500}}}, Layout::scattered);
}

TEST_CASE("chunk borders do not show in a ranking of the CPU's long chunks", "[long]") {
  FOR_EACH_DEVICE();
  if (!rig.device.id.starts_with("cpu") || is_minimal_profile()) return;
  const int64_t length = (2 << 18) + 1;
  const Array x = crowded_values(rig, {length});
  for (const int64_t k : {int64_t{40}, int64_t{70001}, length})
    check_call(rig, {"argtopk", {x}, {{"k", k}}});
  check_call(rig, {"topk", {rig.random_array(DType::f32, {length})}, {{"k", length}}});
}

TEST_CASE("chunk borders do not show in a cumulative sum", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const int64_t length : {2047, 2048, 2049, 4096, 4097, 20000})
    check_call(rig, integer_scan(rig, {2, length}, 1));
  for (const int64_t length : {256, 257, 513}) {
    for (const int64_t rows : {3, 17}) check_call(rig, integer_scan(rig, {length, rows}, 0));
  }
}

TEST_CASE("chunk borders do not add to the error of a cumulative sum", "[long]") {
  FOR_EACH_DEVICE();
  // Equal terms round the same way each time, which is the worst for a long sum.
  const Array tenths{DType::f32, {50000}, Line(50000, 0.1F)};
  check_call(rig, {"cumulative_sum", {tenths}, {}});
}

}  // namespace
}  // namespace gpud::test
