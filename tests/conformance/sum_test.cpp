#include <cmath>

#include "conformance/rig.hpp"

namespace gpud::test {
namespace {

void check_sum(Rig& rig, const Array& x, const Shape& axes, bool keepdims, Layout layout) {
  CAPTURE(name_of(x.dtype), x.shape, axes, keepdims, layout);
  const Expected expected = reference::sum(x, axes, keepdims, x.dtype);
  const Placed output = rig.place_output(expected, layout);
  apply_into(output.tensor(), "sum", {rig.place(x, layout).tensor()},
             {{"axis", axes}, {"keepdims", keepdims}, {"dtype", x.dtype}});
  CHECK_MATCHES(output.download(), expected);
}

TEST_CASE("sum takes every dtype", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes()) {
    INFO(name_of(dtype));
    const Array x = rig.random_array(dtype, {1500});
    if (is_float(dtype) || rig.device.supports(DType::i64)) {
      CHECK_MATCHES(download(sum(rig.upload(x))),
                    reference::sum(x, {0}, false,
                                   is_float(dtype)                 ? dtype
                                   : reference::is_unsigned(dtype) ? DType::u64
                                                                   : DType::i64));
    } else {
      CHECK_MATCHES(download(gpud::apply("sum", {rig.upload(x)}, {{"dtype", DType::i32}})),
                    reference::sum(x, {0}, false, DType::i32));
    }
  }
}

TEST_CASE("sum folds any axes of any layout", "[kernels]") {
  FOR_EACH_DEVICE();
  for (int trial = 0; trial < 60; ++trial) {
    Shape shape;
    Shape axes;
    for (int64_t axis = 0; axis < trial % 5; ++axis) {
      shape.push_back(rig.between(trial % 7 == 0 ? 0 : 1, 11));
      if (rig.between(0, 1) == 0) axes.push_back(trial % 2 == 0 ? axis : axis - trial % 5);
    }
    check_sum(rig, rig.random_array(DType::f32, shape), axes, trial % 3 == 0, rig.any_layout());
  }
  check_sum(rig, rig.random_array(DType::f32, {2, 2, 2, 2, 2, 2, 2, 300}), {-1}, false,
            Layout::transposed);
}

// Integers, so that one element missed or counted twice shows however long the sum.
TEST_CASE("long sums count every element once", "[long]") {
  FOR_EACH_DEVICE();
  for (const Layout layout : {Layout::contiguous, Layout::scattered}) {
    for (const int64_t length : {8192, 8193, 300007}) {
      check_sum(rig, rig.random_array(DType::i32, {length}), {0}, false, layout);
    }
    for (const Shape& shape : {Shape{70001, 3}, Shape{3, 70001}, Shape{600, 513}}) {
      for (const int64_t axis : {0, 1})
        check_sum(rig, rig.random_array(DType::i32, shape), {axis}, false, layout);
    }
  }
}

// lavapipe ends a thread's loops after 65,535 rounds in all.
TEST_CASE("a long sum counts every element of a transposed formula that it takes in") {
  FOR_EACH_DEVICE();
  const Tensor x = rig.session.upload({40000, 3}, std::vector<float>(120000, 1));
  const Tensor powers = rig.session.upload({3, 1}, std::vector<float>(3, 1));
  const Tensor totals =
      gpud::apply("sum", {gpud::apply("pow", {x.matrix_transpose(), powers})}, {{"axis", 1}});
  CHECK(totals.to_vector<float>() == std::vector<float>(3, 40000));
}

TEST_CASE("f16 sums accumulate in f32") {
  FOR_EACH_DEVICE();
  const Tensor ones = rig.upload({DType::f16, {}, {1}}).broadcast_to({60000});
  CHECK(download(sum(ones)).values == std::vector<Real>{60000});
}

TEST_CASE("sums keep NaN and infinities") {
  FOR_EACH_DEVICE();
  const Array x{DType::f32, {4, 2}, {1, NAN, INFINITY, 1, INFINITY, -INFINITY, -INFINITY, 2}};
  check_sum(rig, x, {1}, false, Layout::contiguous);
}

TEST_CASE("a sum may be written over its input") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {700, 9});
  const Tensor tensor = rig.upload(x);
  const Tensor output = tensor.reshape({-1}).slice(0, -700, INT64_MAX);
  apply_into(output, "sum", {tensor}, {{"axis", 1}});
  CHECK_MATCHES(download(output), reference::sum(x, {1}, false, DType::f32));
}

}  // namespace
}  // namespace gpud::test
