#include <cmath>
#include <numeric>

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

Shape random_shape(Rig& rig, int64_t rank) {
  Shape shape;
  while (std::ssize(shape) < rank) shape.push_back(rig.between(1, rank > 4 ? 3 : 13));
  return shape;
}

TEST_CASE("astype converts edge values between every pair of dtypes", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType from : rig.dtypes()) {
    const Array values = edge_values(from);
    const Tensor tensor = rig.upload(values);
    for (const DType to : rig.sampled_dtypes()) {
      INFO(name_of(from) << " to " << name_of(to));
      CHECK(difference_with_signs(download(astype(tensor, to)), reference::cast(values, to)) ==
            "none");
    }
  }
}

TEST_CASE("every f16 value survives a trip through f32", "[kernels]") {
  FOR_EACH_DEVICE();
  std::vector<uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const Tensor halves = rig.session.upload(DType::f16, {1 << 16}, bits.data(), 2 * bits.size());
  const Array values = download(halves);
  const Tensor floats = astype(halves, DType::f32);
  CHECK_MATCHES(download(floats), reference::cast(values, DType::f32));
  CHECK_MATCHES(download(astype(floats, DType::f16)), reference::cast(values, DType::f16));
}

TEST_CASE("f32 rounds to the nearest f16, and from halfway to the even one", "[kernels]") {
  FOR_EACH_DEVICE();
  Array values{DType::f32, {}, {}};
  for (int exponent = -25; exponent <= 5; ++exponent) {
    for (const int halves : {1, 3, 2047, 2049, 2051, 4093, 4095}) {
      const float tie = std::ldexp(static_cast<float>(halves), exponent);
      for (const float near : {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, INFINITY)})
        values.values.insert(values.values.end(), {near, -near});
    }
  }
  values.shape = {std::ssize(values.values)};
  CHECK(difference_with_signs(download(astype(rig.upload(values), DType::f16)),
                              reference::cast(values, DType::f16)) == "none");
}

TEST_CASE("large maps and picks move aligned rows in packs", "[kernels]") {
  FOR_EACH_DEVICE();
  constexpr int64_t columns = 104;
  const int64_t rows = needs_gpu() ? 1400 : 160;
  for (const auto& [own, other] : {std::pair{DType::f16, DType::f16}, {DType::f32, DType::f16}}) {
    const Array x = rig.random_array(own, {rows, columns});
    for (const Shape& shape : {x.shape, {columns}, {rows, 1}}) {
      const Call call{"add", {x, rig.random_array(other, shape)}};
      check_over_input(rig, call, 0);
    }
    const Tensor turned = rig.place(x, Layout::transposed).tensor();
    CHECK_MATCHES(download(apply("add", {turned, rig.upload(x)})), reference::add(x, x, own));

    Array indices{DType::i32, {rows}, {}};
    while (std::ssize(indices.values) < rows)
      indices.values.push_back(static_cast<Real>(rig.between(0, 49)));
    const Array table = rig.random_array(own, {50, columns});
    check_call(rig, {"take", {table, indices}, {{"axis", 0}}});
    check_call(rig, {"index_copy", {table, indices, x}, {{"axis", 0}}});
  }
}

TEST_CASE("add rounds and wraps as each dtype does") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes(false)) {
    INFO(name_of(dtype));
    const Array row = edge_values(dtype);
    const Array column{dtype, {row.shape[0], 1}, row.values};
    CHECK_MATCHES(download(rig.upload(column) + rig.upload(row)),
                  reference::add(column, row, dtype));
  }
}

TEST_CASE("add promotes its inputs") {
  FOR_EACH_DEVICE();
  using enum DType;
  for (const auto& [left, right, result] : {std::array{f16, f32, f32},
                                            {f16, bf16, f32},
                                            {i8, u8, i16},
                                            {u16, i8, i32},
                                            {u16, u32, u32},
                                            {i32, f16, f16},
                                            {boolean, u8, u8}}) {
    INFO(name_of(left) << " + " << name_of(right));
    const Array a = rig.random_array(left, {1031});
    const Array b = rig.random_array(right, {1031});
    CHECK_MATCHES(download(rig.upload(a) + rig.upload(b)), reference::add(a, b, result));
  }
}

TEST_CASE("add broadcasts over any layouts", "[kernels]") {
  FOR_EACH_DEVICE();
  for (int trial = 0; trial < 60; ++trial) {
    const Shape shape = random_shape(rig, trial % 5);
    Shape other(shape.begin() + rig.between(0, std::ssize(shape)), shape.end());
    for (int64_t& extent : other) extent = rig.between(0, 2) == 0 ? 1 : extent;
    CAPTURE(trial, shape, other);
    const Array a = rig.random_array(DType::f16, shape);
    const Array b = rig.random_array(DType::f16, other);
    const Expected expected = reference::add(a, b, DType::f16);
    const Placed output = rig.place_output(expected, rig.any_layout());
    apply_into(output.tensor(), "add",
               {rig.place(a, rig.any_layout()).tensor(), rig.place(b, rig.any_layout()).tensor()});
    CHECK_MATCHES(output.download(), expected);
  }
}

TEST_CASE("copy moves elements of each width between any layouts", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::u8, DType::bf16, DType::f32, DType::i64}) {
    for (const Shape& shape : {Shape{70001}, Shape{301, 211}, Shape{2, 3, 2, 2, 3, 2, 2, 3}}) {
      CAPTURE(name_of(dtype), shape);
      const Expected expected{rig.random_array(dtype, shape), {}};
      const Placed output = rig.place_output(expected, Layout::scattered);
      apply_into(output.tensor(), "copy", {rig.place(expected.array, Layout::scattered).tensor()});
      CHECK_MATCHES(output.download(), expected);
    }
  }
}

TEST_CASE("an input may overlap the output", "[kernels]") {
  FOR_EACH_DEVICE();
  constexpr int64_t side = 150;
  const Array start = rig.random_array(DType::f16, {side, side});
  const Tensor x = rig.upload(start);
  const auto in_place = [&](const Tensor& output, const Tensor& a, const Tensor& b) {
    const Expected expected = reference::add(download(a), download(b), DType::f16);
    apply_into(output, "add", {a, b});
    CHECK_MATCHES(download(output), expected);
  };
  in_place(x, x, x);
  in_place(x, x, x.matrix_transpose());
  in_place(x, x, x.slice(0, 3, 4));
  in_place(x.slice(0, 1, side), x.slice(0, 0, -1), x.slice(0, 1, side));
  in_place(x, x.slice(1, INT64_MAX, INT64_MIN, -1), x);
}

TEST_CASE("empty tensors pass through", "[kernels]") {
  FOR_EACH_DEVICE();
  const Tensor result =
      rig.session.zeros(DType::f32, {3, 0, 2}) + rig.session.zeros(DType::f32, {2});
  CHECK(download(astype(result, DType::u8)).shape == Shape{3, 0, 2});
  rig.session.sync();
}

TEST_CASE("a dtype that the device lacks is refused before anything is sent", "[kernels]") {
  FOR_EACH_DEVICE();
  if (is_minimal_profile() &&
      (rig.device.id.starts_with("opencl") || rig.device.id.starts_with("vulkan"))) {
    REQUIRE(rig.dtypes().size() == plain_dtypes().size() - 3);
  }
  for (const DType dtype : plain_dtypes()) {
    const std::string outcome =
        error_of([&] { astype(rig.session.zeros(DType::f32, {1}), dtype); });
    CHECK(is_error(outcome, "unsupported", name_of(dtype)) == !rig.device.supports(dtype));
  }
}

}  // namespace
}  // namespace gpud::test
