#include "reference/functions.hpp"

#include <cfloat>
#include <cmath>
#include <set>

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

/// Every pair of edge values, then random values of ordinary sizes.
std::vector<Array> inputs_for(Rig& rig, DType dtype, size_t arity) {
  const std::vector<Real> edges = edge_values(dtype).values;
  std::vector<Array> inputs(arity, {dtype, {}, {}});
  for (size_t n = 0; n < arity; ++n) {
    std::vector<Real>& values = inputs[n].values;
    for (size_t i = 0; i < edges.size() * (arity > 1 ? edges.size() : 1); ++i) {
      values.push_back(edges[(n == 0   ? i
                              : n == 1 ? i / edges.size()
                                       : rig.random()) %
                             edges.size()]);
    }
    for (const Real value : rig.random_array(dtype, {2001}).values) {
      const Real scaled =
          std::ldexp(value, static_cast<int>(rig.between(-4, is_float(dtype) ? 6 : 0)));
      values.push_back(convert_value(scaled, DType::f64, dtype));
    }
    inputs[n].shape = {std::ssize(values)};
  }
  return inputs;
}

std::string inputs_at(const std::vector<Array>& inputs, const std::string& difference) {
  if (!difference.starts_with("element ")) return "";
  std::string list = "the inputs are";
  for (const Array& input : inputs)
    list += core::text(' ', input.values[std::stoul(difference.substr(8))]);
  return list;
}

void check_function(Rig& rig, const Function& function, DType dtype) {
  INFO(function.name << " of " << name_of(dtype));
  const std::vector<Array> inputs = inputs_for(rig, dtype, function.arity);
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const Array& input : inputs) tensors.push_back(rig.upload(input));

  if (!function.takes(dtype)) {
    CHECK_ERROR(gpud::apply(function.name, tensors), "invalid",
                core::text("not defined for ", name_of(dtype)));
  } else if (dtype == DType::f64 && function.is_transcendental &&
             rig.device.id.starts_with("vulkan")) {
    CHECK_ERROR(gpud::apply(function.name, tensors), "unsupported",
                "no transcendental functions in f64");
  } else {
    // Which of +0 and -0 is the larger is left open, as it is in NumPy.
    const std::set<std::string> ordering{"minimum", "maximum", "clip", "relu"};
    const auto compare = ordering.contains(function.name) ? difference : difference_with_signs;
    const std::string found =
        compare(download(gpud::apply(function.name, tensors)), evaluate(function, inputs));
    INFO(inputs_at(inputs, found));
    CHECK(found == "none");
  }
}

TEST_CASE("every element-wise op is right in every dtype", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const Function& function : all_functions()) {
    for (const DType dtype : rig.sampled_dtypes()) check_function(rig, function, dtype);
  }
}

// Their parts meet these values on every device.
TEST_CASE("every composed function is right at the edges, on the CPU") {
  FOR_EACH_DEVICE();
  if (rig.device.kind != "cpu") return;
  for (const Function& function : composed_functions()) {
    for (const DType dtype : rig.sampled_dtypes()) check_function(rig, function, dtype);
  }
}

TEST_CASE("saturating functions reach their limits exactly", "[kernels]") {
  FOR_EACH_DEVICE();
  const auto at = [&](const char* op, const std::vector<float>& values) {
    return gpud::apply(op, {rig.session.upload({std::ssize(values)}, values)}).to_vector<float>();
  };
  CHECK(at("tanh", {100, -100}) == std::vector<float>{1, -1});
  CHECK(at("gelu", {20.625}) == std::vector<float>{20.625});
  CHECK(at("gelu_tanh", {20.625}) == std::vector<float>{20.625});
}

TEST_CASE("a result just above the subnormals is not flushed") {
  FOR_EACH_DEVICE();
  const auto at = [&](const char* op, float x) {
    return gpud::apply(op, {rig.session.upload({1}, std::vector{x})}).to_vector<float>()[0];
  };
  const float tiny = 1.5F * FLT_MIN;
  CHECK(at("log1p", tiny) == Approx(tiny));
  CHECK(at("logsigmoid", 87) == Approx(-1.6458114e-38).epsilon(1e-4));
}

TEST_CASE("a quotient is correctly rounded where the driver can do that") {
  FOR_EACH_DEVICE();
  const DeviceInfo device = rig.session.device();
  const bool has_ptx =
      device.id.starts_with("opencl") && device.name.starts_with("NVIDIA") && is_actual_profile();
  const bool is_exact = device.id.starts_with("cpu") || device.id.starts_with("cuda") || has_ptx;
  const float divisor = 5.0F / 255;
  const Tensor dividends = rig.upload(rig.random_array(DType::f32, {1000}));
  const auto actual =
      (dividends / rig.session.upload({1}, std::vector{divisor})).to_vector<float>();
  float worst = 0;
  for (size_t i = 0; const float dividend : dividends.to_vector<float>())
    worst =
        std::max(worst, std::abs(actual[i++] - dividend / divisor) / std::abs(dividend / divisor));
  CHECK(worst <= (is_exact ? 0 : 3 * FLT_EPSILON));
}

TEST_CASE("where takes any condition, and promotes its choices", "[kernels]") {
  FOR_EACH_DEVICE();
  const Tensor condition = rig.session.upload({2, 1}, std::vector<float>{0.25, 0});
  const Tensor chosen =
      gpud::apply("where", {condition, rig.session.upload({2}, std::vector<uint8_t>{200, 1}),
                            rig.session.upload({}, std::vector<int8_t>{-3})});
  CHECK_MATCHES(download(chosen), (Expected{{DType::i16, {2, 2}, {200, 1, -3, -3}}, {}}));
}

}  // namespace
}  // namespace gpud::test
