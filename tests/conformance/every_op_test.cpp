// What holds for all ops, shown on a sample call of each.

#include <cmath>
#include <set>

#include "conformance/checks.hpp"
#include "reference/samples.hpp"

namespace gpud::test {
namespace {

bool is_one_of(const Call& call, const std::set<std::string>& ops) {
  return ops.contains(call.op);
}

TEST_CASE("every op has a reference, and a case that runs it") {
  std::set<std::string> offered;
  while (const char* name = gpud_op_name(offered.size())) offered.insert(name);
  for (size_t i = 0; gpud_composed_op_name(i); ++i) offered.insert(gpud_composed_op_name(i));
  std::set<std::string> referenced;
  for (const auto& [name, reference] : all_references()) referenced.insert(name);
  CHECK(referenced == offered);

  std::mt19937 random(1);
  std::set<std::string> tested;
  for (const DType dtype : {DType::f32, DType::i32, DType::q4_0}) {
    tested.merge(tried_ops(dtype));
    for (const Call& call : composed_calls(random, dtype)) tested.insert(call.name());
  }
  CHECK(tested == offered);
}

TEST_CASE("every other op is right in every dtype") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes()) {
    for (const Call& call : sample_calls(rig.random, dtype)) {
      INFO(describe(call));
      if (dtype == DType::boolean && is_one_of(call, {"matmul", "arange", "index_add"})) {
        check_refused(rig, call, "not defined for bool");
      } else if (dtype == DType::f64 && rig.device.id.starts_with("vulkan") &&
                 is_one_of(call, {"softmax", "log_softmax", "rotary_embedding",
                                  "scaled_dot_product_attention"})) {
        CHECK_ERROR(run_call(rig, call), "unsupported", "no transcendental functions in f64");
      } else {
        check_call(rig, call);
      }
    }
  }
}

TEST_CASE("every op takes strided operands and outputs", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const Call& call : sample_calls(rig.random, DType::f32)) {
    for (const Layout layout : all_layouts) check_call(rig, call, layout);
  }
}

TEST_CASE("every op may be written over any of its inputs") {
  FOR_EACH_DEVICE();
  for (const Call& call : sample_calls(rig.random, DType::f32)) {
    for (size_t input = 0; input < call.inputs.size(); ++input) {
      if (!call.inputs[input].is_scalar) check_over_input(rig, call, input);
    }
  }
}

TEST_CASE("every op takes a batch of one, or of none") {
  FOR_EACH_DEVICE();
  for (const int64_t batch : {0, 1}) {
    for (const Call& call : sample_calls(rig.random, DType::f32, batch)) check_call(rig, call);
  }
}

TEST_CASE("NaN and infinities reach just the results that depend on them") {
  FOR_EACH_DEVICE();
  for (const Call& sample : sample_calls(rig.random, DType::f32)) {
    for (size_t input = 0; input < sample.inputs.size(); ++input) {
      if (sample.inputs[input].dtype != DType::f32) continue;
      for (const Real special : {NAN, INFINITY, -INFINITY}) {
        Call call = sample;
        std::vector<Real>& values = call.inputs[input].values;
        const int64_t at = rig.between(0, std::ssize(values) - 1);
        values[at] = special;
        CAPTURE(input, at, special);
        check_call(rig, call);
      }
    }
  }
}

TEST_CASE("element-wise ops take strided, broadcast and in-place operands") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {7, 13});
  const Array row = rig.random_array(DType::f32, {13});
  const Array column = rig.random_array(DType::f32, {7, 1});
  for (const Call& call : {Call{"gelu", {x}, {}},
                           {"less", {column, row}, {}},
                           {"clip", {x, row, column}, {}},
                           {"where", {rig.random_array(DType::boolean, {7, 1}), x, row}, {}}}) {
    check_call(rig, call, Layout::scattered);
    for (size_t input = 0; input < call.inputs.size(); ++input) check_over_input(rig, call, input);
  }
}

}  // namespace
}  // namespace gpud::test
