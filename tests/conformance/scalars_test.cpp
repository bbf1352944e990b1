#include <cmath>

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

TEST_CASE("a scalar takes the type of the tensor beside it") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes()) {
    if (dtype == DType::boolean) continue;
    // Neither 0.1 nor 2^53 + 1 survives a trip through a narrower type.
    const int64_t wide = dtype == DType::i64 ? (int64_t{1} << 53) + 1 : 7;
    const Array x = rig.random_array(dtype, {33});
    for (const Array& scalar : {is_float(dtype) ? float_scalar(0.1) : integer_scalar(wide),
                                integer_scalar(127), bool_scalar(true)}) {
      check_call(rig, {"subtract", {scalar, x}, {}});
    }
  }
}

TEST_CASE("a float scalar is rounded to that type first") {
  FOR_EACH_DEVICE();
  const Array tenth = converted({DType::f64, {1}, {0.1L}}, DType::f16);
  CHECK(download(run_call(rig, {"equal", {tenth, float_scalar(0.1)}, {}})).values == Line{1});
  for (const double extreme : {1e300, -1e300, 65519.0, 1e-300, double{INFINITY}, double{NAN}}) {
    check_call(rig, {"subtract", {float_scalar(extreme), tenth}, {}});
  }
}

TEST_CASE("a scalar of a higher kind, or alone, gives its kind's usual type") {
  FOR_EACH_DEVICE();
  const DType integer = rig.device.supports(DType::i64) ? DType::i64 : DType::i32;
  const Array truths{DType::boolean, {2}, {1, 0}};
  const auto check_gives = [&](const Call& call, const Array& result) {
    INFO(describe(call));
    CHECK_MATCHES(download(run_call(rig, call)), (Expected{result, {}}));
  };
  check_gives({"multiply", {{DType::u8, {2}, {255, 3}}, float_scalar(0.5)}, {}},
              {DType::f32, {2}, {127.5, 1.5}});
  check_gives({"add", {truths, integer_scalar(300)}, {}}, {integer, {2}, {301, 300}});
  check_gives({"add", {integer_scalar(2), integer_scalar(3)}, {}}, {integer, {}, {5}});
  check_gives({"divide", {integer_scalar(3), integer_scalar(2)}, {}}, {DType::f32, {}, {1.5}});
  check_gives({"where", {truths, float_scalar(1), integer_scalar(-2)}, {}},
              {DType::f32, {2}, {1, -2}});
  check_gives({"where", {float_scalar(0.25), truths, bool_scalar(false)}, {}}, truths);
  check_gives({"full", {integer_scalar(7)}, {{"shape", 2}}}, {integer, {2}, {7, 7}});
  check_gives({"full", {bool_scalar(true)}, {{"shape", 2}}}, {DType::boolean, {2}, {1, 1}});
  check_gives({"arange", {integer_scalar(4), integer_scalar(0), integer_scalar(-2)}, {}},
              {integer, {2}, {4, 2}});
}

TEST_CASE("an integer scalar must fit an integer type") {
  FOR_EACH_DEVICE();
  const Array bytes{DType::u8, {2}, {0, 200}};
  check_call(rig, {"clip", {bytes, integer_scalar(1), integer_scalar(255)}, {}});
  check_refused(rig, {"add", {bytes, integer_scalar(256)}, {}}, "the scalar 256 does not fit u8");
  check_refused(rig, {"less", {bytes, integer_scalar(-1)}, {}}, "the scalar -1 does not fit u8");
  check_refused(rig, {"pad", {bytes, integer_scalar(256)}, {{"after", 1}}}, "does not fit u8");
  check_refused(rig, {"full", {integer_scalar(1LL << 31)}, {{"shape", 1}, {"dtype", DType::i32}}},
                "the scalar 2147483648 does not fit i32");
}

TEST_CASE("a scalar is not a tensor") {
  FOR_EACH_DEVICE();
  const Tensor scalar = rig.session.scalar(1.5);
  const Tensor tensor = rig.session.zeros(DType::f32, {});
  CHECK_ERROR(download(scalar), "invalid", "scalar");
  CHECK_ERROR(scalar.reshape({1}), "invalid", "scalar");
  CHECK_ERROR(apply_into(scalar, "negative", {tensor}), "invalid", "scalar");
  CHECK_ERROR(sum(scalar), "invalid", "input 1 must be a tensor, not a scalar");
  CHECK_ERROR(gpud::apply("pad", {tensor, tensor}), "invalid", "input 2 must be a scalar");
}

}  // namespace
}  // namespace gpud::test
