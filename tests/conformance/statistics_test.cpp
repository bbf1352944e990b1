// mean, var, argmin, argmax, cumulative_sum, topk and argtopk.

#include <cmath>

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

/// Few distinct values, so that most of them tie.
Array tying_values(Rig& rig, const Shape& shape) {
  Array array = rig.random_array(DType::f32, shape);
  for (Real& value : array.values) value = std::round(3 * value);
  return array;
}

TEST_CASE("mean, var, argmin and argmax fold any axes") {
  FOR_EACH_DEVICE();
  const Array x = tying_values(rig, {5, 3, 7});
  for (const char* op : {"mean", "var", "argmin", "argmax"}) {
    check_call(rig, {op, {x}, {}});
    check_call(rig, {op, {tying_values(rig, {})}, {}});
    for (const Shape& axes : {Shape{0}, {-2}, {2, 0}, {0, 1}, {}}) {
      const Layout layout = axes.size() == 2 ? Layout::scattered : Layout::contiguous;
      check_call(rig, {op, {x}, {{"axis", axes}, {"keepdims", axes.size() == 1}}}, layout);
    }
  }
}

TEST_CASE("mean and var lose nothing to a large offset or a narrow type") {
  FOR_EACH_DEVICE();
  Array offset = rig.random_array(DType::f32, {2, 1001});
  for (Real& value : offset.values) value = convert_value(value + 3000, DType::f64, DType::f32);
  check_call(rig, {"var", {offset}, {{"axis", 1}}});
  // The sum and the squared deviations overflow f16, and the results do not.
  Array halves{DType::f16, {2, 100}, Line(200, 60000)};
  halves.values[7] = 59008;
  check_call(rig, {"mean", {halves}, {{"axis", 1}}});
  check_call(rig, {"var", {halves}, {{"axis", 1}}});
}

TEST_CASE("mean and var are NaN with nothing to divide by") {
  FOR_EACH_DEVICE();
  for (const char* op : {"mean", "var"}) {
    check_call(rig, {op, {tying_values(rig, {2, 0})}, {{"axis", 1}}});
  }
  for (const double correction : {0.5, 4.0, 5.0}) {
    check_call(rig,
               {"var", {tying_values(rig, {2, 4})}, {{"axis", 1}, {"correction", correction}}});
  }
}

TEST_CASE("ranking ops order the edge values of every dtype") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes()) {
    // The second row has no NaN, and the last two hold only the extremes, which are identities.
    const Line edges = edge_values(dtype).values;
    Line numbers = edges;
    std::ranges::replace_if(numbers, [](Real value) { return std::isnan(value); }, 1);
    Array x{dtype, {4, std::ssize(edges)}, edges};
    x.values.insert(x.values.end(), numbers.begin(), numbers.end());
    x.values.insert(x.values.end(), edges.size(), std::ranges::min(numbers));
    x.values.insert(x.values.end(), edges.size(), std::ranges::max(numbers));
    check_call(rig, {"argmin", {x}, {{"axis", 1}}});
    check_call(rig, {"argmax", {x}, {{"axis", 1}}});
    for (const char* op : {"topk", "argtopk"}) {
      check_call(rig, {op, {x}, {{"k", x.shape[1]}}});
      if (dtype == DType::f32) check_call(rig, {op, {x}, {{"k", x.shape[1]}, {"largest", false}}});
    }
  }
}

TEST_CASE("topk takes any k along any axis, and the earlier of equal elements") {
  FOR_EACH_DEVICE();
  for (const char* op : {"topk", "argtopk"}) {
    for (const int64_t k : {0, 1, 2, 33, 67}) {
      check_call(rig, {op, {tying_values(rig, {2, 67, 3})}, {{"k", k}, {"axis", 1}}});
      check_call(rig, {op, {tying_values(rig, {3, 67})}, {{"k", k}, {"largest", false}}});
    }
    check_call(rig, {op, {tying_values(rig, {2, 0})}, {{"k", 0}}});
  }
}

TEST_CASE("cumulative_sum runs along any axis") {
  FOR_EACH_DEVICE();
  for (const bool initial : {false, true}) {
    const Attribute include_initial{"include_initial", initial};
    for (const int64_t length : {0, 1, 2, 64, 65, 1025}) {
      check_call(rig, {"cumulative_sum", {tying_values(rig, {length})}, {include_initial}});
    }
    for (const int64_t axis : {0, 1, -1}) {
      check_call(
          rig,
          {"cumulative_sum", {tying_values(rig, {5, 3, 7})}, {{"axis", axis}, include_initial}},
          Layout::scattered);
    }
  }
}

TEST_CASE("cumulative_sum accumulates in a wide type") {
  FOR_EACH_DEVICE();
  check_call(rig, {"cumulative_sum", {{DType::f16, {3000}, Line(3000, 1)}}, {}});
  const Array large{DType::i32, {3}, Line(3, INT32_MAX)};
  check_call(rig, {"cumulative_sum", {large}, {{"dtype", DType::i32}}});
  if (rig.device.supports(DType::i64)) check_call(rig, {"cumulative_sum", {large}, {}});
}

TEST_CASE("long axes are counted and ranked whole", "[long]") {
  FOR_EACH_DEVICE();
  for (const auto& [shape, axis] :
       {std::pair<Shape, int64_t>{{2, 50257}, 1}, {{20011, 3}, 0}, {{3001, 11}, 1}}) {
    const Array x = rig.random_array(DType::f32, shape);
    for (const char* op : {"mean", "var", "argmax"}) check_call(rig, {op, {x}, {{"axis", axis}}});
    check_call(rig, {"argmin", {tying_values(rig, shape)}, {{"axis", axis}}});
    check_call(rig, {"topk", {x}, {{"axis", axis}, {"k", 10}}});
    check_call(rig, {"argtopk", {tying_values(rig, shape)}, {{"axis", axis}, {"k", 10}}});
    // Integers, so that one element missed or counted twice shows.
    check_call(rig, {"cumulative_sum",
                     {rig.random_array(DType::i32, shape)},
                     {{"axis", axis}, {"dtype", DType::i32}}});
  }
  check_call(rig, {"argtopk", {rig.random_array(DType::f32, {20011})}, {{"k", 20011}}});
}

TEST_CASE("statistics refuse what has no answer") {
  FOR_EACH_DEVICE();
  const Array x = tying_values(rig, {2, 3});
  check_refused(rig, {"argmax", {tying_values(rig, {2, 0})}, {}}, "not defined over an empty axis");
  check_refused(rig, {"mean", {x}, {{"axis", 2}}}, "axis 2 is out of range for 2 dimensions");
  check_refused(rig, {"var", {x}, {{"axis", Shape{1, -1}}}}, "name an axis twice");
  check_refused(rig, {"cumulative_sum", {x}, {}}, "'axis'");
  check_refused(rig, {"topk", {x}, {}}, "needs a 'k' attribute");
  check_refused(rig, {"topk", {x}, {{"k", 4}}}, "k must be from 0 to the axis's 3, not 4");
  check_refused(rig, {"argtopk", {x}, {{"k", -1}}}, "not -1");
  check_refused(rig, {"topk", {x}, {{"k", 1.5}}}, "'k' takes integers");
  const Tensor vast = rig.session.zeros(DType::f32, {1}).broadcast_to({(1 << 30) + 1});
  CHECK_ERROR(gpud::apply("argmax", {vast}), "invalid", "at most 1073741824 elements");
}

}  // namespace
}  // namespace gpud::test
