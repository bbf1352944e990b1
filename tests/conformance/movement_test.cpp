// full, arange, concat, pad, and views as outputs.

#include <cmath>

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

Call integer_range(int64_t start, int64_t stop, int64_t step, DType dtype) {
  return {"arange",
          {integer_scalar(start), integer_scalar(stop), integer_scalar(step)},
          {{"dtype", dtype}}};
}

Call float_range(double start, double stop, double step) {
  return {"arange", {float_scalar(start), float_scalar(stop), float_scalar(step)}, {}};
}

TEST_CASE("full converts a scalar to its dtype") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes()) {
    for (const Array& value : {float_scalar(2.7), float_scalar(-INFINITY), integer_scalar(100)}) {
      check_call(rig, {"full", {value}, {{"shape", Shape{3, 5}}, {"dtype", dtype}}});
    }
  }
  for (const Shape& shape : {Shape{}, {0, 2}, {70001}}) {
    check_call(rig, {"full", {float_scalar(NAN)}, {{"shape", shape}}});
  }
}

TEST_CASE("arange stops short of its end, in either direction", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const Call& call :
       {integer_range(0, 10, 5, DType::i32), integer_range(0, 11, 5, DType::i32),
        integer_range(5, -6, -3, DType::i32), integer_range(3, 3, 1, DType::i32),
        integer_range(3, 9, -1, DType::i32), integer_range(-9, 70001, 1, DType::i32),
        integer_range(INT32_MIN, INT32_MAX, INT32_MAX, DType::i32),
        integer_range(255, -1, -1, DType::u8), integer_range(0, 5000, 1, DType::f16),
        float_range(0, 1, 0.1), float_range(1, -1, -0.25), float_range(-3, 7000, 0.1)}) {
    check_call(rig, call);
  }
  if (rig.device.supports(DType::i64)) {
    check_call(rig, integer_range(INT64_MAX - 7, INT64_MAX, 2, DType::i64));
    check_call(rig, integer_range(INT64_MIN, INT64_MAX, INT64_MAX / 2, DType::i64));
  }
}

TEST_CASE("long 16-bit rows are copied between any two alignments", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const int64_t length : {259, 260}) {
    const Array x = rig.random_array(DType::f16, {2, 9, length});
    for (const Layout from : {Layout::contiguous, Layout::padded}) {
      for (const Layout to : {Layout::contiguous, Layout::padded}) {
        const Placed output = rig.place_output({x}, to);
        apply_into(output.tensor(), "copy", {rig.place(x, from).tensor()});
        CHECK_MATCHES(output.download(), Expected{x});
      }
    }
    const Tensor row = rig.upload(x).reshape({-1});
    for (int64_t shift = 0; shift < 8; ++shift) {
      const Array part{
          x.dtype, {length}, {x.values.begin() + shift, x.values.begin() + shift + length}};
      CHECK_MATCHES(download(gpud::apply("copy", {row.slice(0, shift, shift + length)})),
                    Expected{part});
    }
  }
}

TEST_CASE("concat joins any number of inputs along any axis") {
  FOR_EACH_DEVICE();
  for (const int64_t count : {1, 3, 9, 40}) {
    for (const int64_t axis : {0, 1, -1}) {
      Call call{"concat", {}, {{"axis", axis}}};
      for (int64_t n = 0; n < count; ++n) {
        Shape shape{2, 3, 5};
        shape[(axis + 3) % 3] = (n + 1) % 3;
        call.inputs.push_back(rig.random_array(DType::f32, shape));
      }
      check_call(rig, call, rig.any_layout());
      check_over_input(rig, call, count - 1);
    }
  }
}

TEST_CASE("concat promotes its inputs, or converts them") {
  FOR_EACH_DEVICE();
  const Array bytes = rig.random_array(DType::u8, {5});
  check_call(rig, {"concat", {bytes, rig.random_array(DType::i8, {3})}, {}});
  check_call(rig, {"concat", {bytes, rig.random_array(DType::f32, {3})}, {{"dtype", DType::f16}}});
}

TEST_CASE("pad puts a border round the last axes") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {2, 3, 5});
  check_call(rig, {"pad", {x}, {}});
  check_call(rig, {"pad", {x}, {{"after", Shape{1, 0}}}});
  check_call(rig, {"pad", {x, float_scalar(-INFINITY)}, {{"before", Shape{1, 0, 2}}, {"after", 4}}},
             Layout::scattered);
  check_call(rig,
             {"pad", {rig.random_array(DType::f32, {2, 0}), float_scalar(3)}, {{"before", 2}}});
  check_call(rig, {"pad", {rig.random_array(DType::u8, {301, 299})}, {{"before", Shape{1, 1}}}});
}

TEST_CASE("every device moves i64 whole", "[kernels]") {
  FOR_EACH_DEVICE();
  const Array x = edge_values(DType::i64);
  const Array indices{DType::i64, {3}, {-1, 40, 55}};
  for (const Call& call :
       {Call{"concat", {x, x}, {}},
        {"pad", {x, integer_scalar(INT64_MIN + 5)}, {{"before", 1}}},
        {"full", {integer_scalar(INT64_MAX - 5)}, {{"shape", 3}, {"dtype", DType::i64}}},
        {"take", {x, indices}, {}},
        {"take_along_axis", {x, indices}, {}},
        {"index_copy", {x, indices, {DType::i64, {3}, {0x1p40L, -1, 1 - 0x1p62L}}}, {}},
        {"upsample_nearest2d", {{DType::i64, {2, x.shape[0] / 2}, x.values}}, {{"size", 50}}}}) {
    check_call(rig, call);
  }
}

TEST_CASE("assignment into a view changes nothing else") {
  FOR_EACH_DEVICE();
  const Tensor x = rig.session.zeros(DType::u8, {3, 4});
  const Tensor pair = rig.session.upload({2}, std::vector<uint8_t>{1, 2});
  apply_into(x.slice(0, 0, 2).slice(1, 3, 0, -2), "copy", {pair});
  apply_into(x.matrix_transpose().slice(0, 0, 1), "astype",
             {rig.session.upload({3}, std::vector<float>{3.5, 4.5, 5.5})}, {{"dtype", DType::u8}});
  apply_into(x.slice(0, 2, 3).squeeze(0).slice(0, 2, 4), "astype", {rig.session.scalar(9)},
             {{"dtype", DType::u8}});
  CHECK(x.to_vector<int32_t>() == std::vector{3, 2, 0, 1, 4, 2, 0, 1, 5, 0, 9, 9});

  CHECK_ERROR(apply_into(pair.broadcast_to({3, 2}), "copy", {pair}), "invalid", "overlaps itself");
  CHECK_ERROR(apply_into(x, "copy", {pair}), "invalid", "the result is u8[2] but the output is");
}

TEST_CASE("expand_dims and squeeze are views") {
  FOR_EACH_DEVICE();
  const Tensor x = rig.session.upload({2, 3}, std::vector{1, 2, 3, 4, 5, 6});
  const Tensor turned = x.matrix_transpose();
  CHECK(turned.expand_dims(0).shape() == Shape{1, 3, 2});
  CHECK(turned.expand_dims(-1).shape() == Shape{3, 2, 1});
  CHECK(turned.expand_dims(1).squeeze(-2).to_vector<int>() == std::vector{1, 4, 2, 5, 3, 6});
  const std::array column{7, 8};
  x.slice(1, 1, 2).squeeze(1).expand_dims(0).write(column.data(), sizeof column);
  CHECK(x.to_vector<int>() == std::vector{1, 7, 3, 4, 8, 6});

  CHECK_ERROR(x.squeeze(0), "invalid", "its extent is not 1");
  CHECK_ERROR(x.expand_dims(3), "invalid", "axis 3 is out of range");
  CHECK_ERROR(rig.session.zeros(DType::f32, Shape(GPUD_MAX_RANK, 1)).expand_dims(0), "invalid",
              "32 dimensions");
}

TEST_CASE("creating and moving ops refuse what does not fit") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {2, 3});
  check_refused(rig, {"full", {x}, {{"shape", Shape{3, 3}}}}, "does not broadcast to [3, 3]");
  check_refused(rig, {"full", {x}, {}}, "needs a 'shape' attribute");
  check_refused(rig, float_range(0, 1, 0), "the step cannot be 0");
  check_refused(rig, float_range(0, INFINITY, 1), "must be finite");
  check_refused(rig, float_range(0, 1e12, 1), "at most 1073741824 elements");
  check_refused(rig, integer_range(0, 257, 1, DType::u8), "256 does not fit u8");
  check_refused(rig, {"arange", float_range(0, 2, 0.5).inputs, {{"dtype", DType::i32}}},
                "needs integer scalars for i32");
  check_refused(rig, {"concat", {x, rig.random_array(DType::f32, {2, 4})}, {}},
                "cannot join shapes [2, 3] and [2, 4] along axis 0");
  check_refused(rig, {"pad", {x}, {{"before", -1}}}, "none negative");
  check_refused(rig, {"pad", {x}, {{"after", Shape{1, 1, 1}}}}, "at most 2 widths");
}

}  // namespace
}  // namespace gpud::test
