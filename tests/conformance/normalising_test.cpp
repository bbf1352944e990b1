// softmax, log_softmax and the norms.

#include <cmath>

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

constexpr std::array normalising_ops{"softmax", "log_softmax", "layer_norm", "rms_norm"};

TEST_CASE("softmax and the norms work over any axes") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {5, 3, 7});
  for (const char* op : normalising_ops) {
    for (const Shape& axes : {Shape{0}, {-2}, {1, 2}, {2, 0}, {0, 1, 2}}) {
      check_call(rig, {op, {x}, {{"axis", axes}}});
    }
    for (const int64_t length : {0, 1, 255, 256, 257, 1025}) {
      check_call(rig, {op, {rig.random_array(DType::f32, {2, length})}, {}});
    }
  }
}

TEST_CASE("long rows, and many rows, are normalised whole", "[long]") {
  FOR_EACH_DEVICE();
  for (const char* op : normalising_ops) {
    for (const Shape& shape :
         {Shape{2, 50257}, {9001, 5}, {3, 513}, {2, 1024}, {2, 4097}, {2, 8192}}) {
      check_over_input(rig, {op, {rig.random_array(DType::f32, shape)}, {}}, 0);
    }
  }
}

TEST_CASE("softmax of minus infinities and then 0 is zeros and then 1", "[kernels]") {
  FOR_EACH_DEVICE();
  // A GPU takes the longer rows in chunks, of which all but the last have nothing to choose.
  for (const int64_t length : {4096, 20480, 20481}) {
    Array x{DType::f32, {length}, Line(length, -INFINITY)};
    check_call(rig, {"softmax", {x}, {}});
    x.values.back() = 0;
    Array weights{DType::f32, {length}, Line(length, 0)};
    weights.values.back() = 1;
    CHECK_MATCHES(download(run_call(rig, {"softmax", {x}, {}})), (Expected{weights, {}}));
    CHECK_MATCHES(download(run_call(rig, {"log_softmax", {x}, {}})), (Expected{x, {}}));
  }
}

TEST_CASE("softmax survives extreme scores, and is NaN with none to choose") {
  FOR_EACH_DEVICE();
  const Array scores{DType::f64,
                     {5, 3},
                     {1000, 1001, 999, -60000, -60032, -60000, 30000, 0, -30000, 0, -90, -200,
                      -INFINITY, -INFINITY, -INFINITY}};
  for (const DType dtype : {DType::f32, DType::f16}) {
    check_call(rig, {"softmax", {converted(scores, dtype)}, {}});
    check_call(rig, {"log_softmax", {converted(scores, dtype)}, {}});
  }
}

TEST_CASE("the norms take eps, and a weight and a bias that broadcast") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {5, 3, 7});
  const Array weight = rig.random_array(DType::f32, {3, 1});
  check_call(rig, {"layer_norm", {x, weight}, {{"eps", 0.5}}});
  check_call(rig, {"layer_norm", {x, weight, x}, {{"axis", Shape{1, 2}}, {"eps", 0}}});
  check_call(rig, {"rms_norm", {x, converted(weight, DType::f16)}, {{"eps", 0.5}}});
  // x alone decides the type.
  const Array wide_weight = converted(converted(weight, DType::f16), DType::f32);
  check_call(rig, {"rms_norm", {converted(x, DType::f16), wide_weight}, {}});
}

TEST_CASE("the norms are right for flat, tiny, offset and large rows") {
  FOR_EACH_DEVICE();
  const Line noise = rig.random_array(DType::f32, {101}).values;
  Array x{DType::f64, {5, 101}, {}};
  // The tiny rows show each default eps, and the large row's squares overflow f16.
  for (const auto& [offset, spread] :
       {std::pair<Real, Real>{0, 0}, {0, 3e-3L}, {0, 3e-4L}, {3000, 4}, {0, 60000}}) {
    for (const Real value : noise) x.values.push_back(offset + spread * value);
  }
  for (const DType dtype : {DType::f32, DType::f16}) {
    check_call(rig, {"layer_norm", {converted(x, dtype)}, {}});
    check_call(rig, {"rms_norm", {converted(x, dtype)}, {}});
  }
}

TEST_CASE("softmax and the norms refuse what does not fit") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {2, 3});
  const Array pair = rig.random_array(DType::f32, {2});
  check_refused(rig, {"softmax", {x}, {{"axis", -3}}}, "axis -3 is out of range");
  check_refused(rig, {"log_softmax", {x}, {{"eps", 0.1}}}, "takes no 'eps' attribute");
  check_refused(rig, {"layer_norm", {x, x, pair}, {}}, "the bias, [2], does not broadcast");
  check_refused(rig, {"layer_norm", {x}, {{"eps", -1.0}}}, "'eps' is negative");
  check_refused(rig, {"rms_norm", {x}, {{"eps", NAN}}}, "'eps' must be finite");
  check_refused(rig, {"rms_norm", {x, x, x}, {}}, "takes at most 2 inputs, not 3");
}

}  // namespace
}  // namespace gpud::test
