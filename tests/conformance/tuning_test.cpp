// The kernels that tuning chooses. Every other case runs without them.

#include <nlohmann/json.hpp>

#include <fstream>
#include <thread>

#include "conformance/attention_checks.hpp"
#include "conformance/convolution_checks.hpp"
#include "conformance/fast_checks.hpp"
#include "reference/blocks.hpp"

namespace gpud::test {
namespace {

std::vector<std::string> tuning_arguments() {
  std::vector<std::string> arguments = daemon_arguments(128, 900);
  if (!needs_gpu()) arguments.emplace_back("--test-tune-software");
  return arguments;
}

bool is_tuning(const Daemon& daemon) {
  return std::ranges::any_of(daemon.server().list_devices().devices, &DeviceInfo::is_tuning);
}

void check_matmuls(Rig& rig, DType dtype) {
  const auto product = [&](const Shape& a, const Shape& b) {
    return Call{"matmul", {rig.random_array(dtype, a), rig.random_array(dtype, b)}, {}};
  };
  for (const Layout layout : all_layouts) check_call(rig, product({131, 150}, {150, 137}), layout);
  check_call(rig, product({3, 2, 40, 200}, {200, 72}));
  check_call(rig, product({2, 1, 64, 128}, {3, 128, 64}), Layout::transposed);

  Call spoiled = product({136, 129}, {129, 136});
  spoiled.inputs[0].values.back() = INFINITY;
  spoiled.inputs[1].values.back() = NAN;
  spoiled.attributes = {{"dtype", DType::f32}};
  check_call(rig, spoiled, Layout::padded);

  // Its rows are 16-byte aligned, and yet not a multiple of 8 elements long.
  Call widened = product({136, 136}, {136, 140});
  widened.attributes = spoiled.attributes;
  check_call(rig, widened);

  // Too large for the reference. Its factors repeat a short list, so its result does too.
  // On a GPU, the sides get tiles of different widths.
  const Array values = rig.random_array(dtype, {7, needs_gpu() ? 1100 : 40});
  const Call small{"matmul", {values, download(rig.upload(values).matrix_transpose())}, {}};
  const auto expected = reference::matmul(small.inputs[0], small.inputs[1], dtype, dtype);
  for (const int64_t side : needs_gpu() ? Shape{1029, 1400, 1540, 1750, 1792, 2051} : Shape{2051}) {
    Array rows{DType::i32, {side}, {}};
    for (int64_t row = 0; row < side; ++row) rows.values.push_back(static_cast<Real>(row % 7));
    const Tensor a = gpud::apply("take", {rig.upload(values), rig.upload(rows)}, {{"axis", 0}});
    const Tensor turned = gpud::apply("copy", {a.matrix_transpose()});
    for (const Tensor& b : {a.matrix_transpose(), turned}) {
      const Tensor blocks = matmul(a, b).reshape({side / 7, 7, side / 7, 7});
      for (const char* extreme : {"min", "max"})
        CHECK_MATCHES(download(gpud::apply(extreme, {blocks}, {{"axis", Shape{0, 2}}})), expected);
    }
  }
}

void check_attention(Rig& rig, DType dtype) {
  check_head_widths(rig, dtype);
  check_masks(rig, dtype);
  check_caps_and_sinks(rig, dtype);
  check_cached(rig, dtype, 5, 1100);
  check_cached(rig, dtype, 2, 2100);
  check_cached(rig, dtype, 130, 300);
  if (dtype == DType::f16) check_cached(rig, DType::q8_0, 70, 600, 64);
  if (dtype == DType::bf16) check_huge_values(rig, dtype);

  // What follows a row of odd length is not part of it.
  Array wide = rig.random_array(dtype, {70, 40});
  for (size_t at = 33; at < wide.values.size(); at += 40) wide.values[at] = NAN;
  const Tensor x = rig.upload(wide).slice(1, 0, 33);
  const Array result = download(gpud::apply("scaled_dot_product_attention", {x, x, x}));
  CHECK(std::ranges::none_of(result.values, [](Real value) { return std::isnan(value); }));
}

void check_fast_products(Rig& rig) {
  for (const DType dtype : all_dtypes()) {
    if (!is_quantized(dtype)) continue;
    for (const int64_t count : {20, 200}) check_quantized(rig, dtype, count, 301, 1280);
  }
  // So few tiles leave cores idle, unless k is split.
  for (const int64_t count : {6, 17, 50, 70, 130})
    check_quantized(rig, DType::q4_k, count, 150, 4096);
  check_quantized(rig, DType::q4_0, 11, 100, 416);
  check_experts(rig, DType::q4_k);
  check_extreme_factors(rig);
  check_spoiled_factors(rig);
  check_fast_floats(rig);
}

TEST_CASE("tuning rejects none of our kernels, its choices are right, and they are remembered",
          "[.tuning]") {
  Daemon daemon(tuning_arguments());
  while (is_tuning(daemon)) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  INFO(daemon.log());
  const Daemon restarted(tuning_arguments(), Daemon::Backends::real, daemon.folder());
  CHECK(!is_tuning(restarted));

  for (std::string id : device_ids()) {
    Rig rig(restarted.connect(id));
    INFO(id << " has " << rig.device.kernels);
    CHECK(rig.device.kernels == daemon.connect(id).device().kernels);
    const char* expected = std::getenv("GPUD_TEST_KERNELS");
    if (expected != nullptr) CHECK(rig.device.kernels.find(expected) != std::string::npos);
    std::ranges::replace(id, ':', '-');
    const auto record =
        nlohmann::json::parse(std::ifstream(daemon.folder() / "tuning" / (id + ".json")));
    for (const auto& [workload, findings] : record.at("workloads").items()) {
      CAPTURE(workload);
      CHECK(findings.at("rejected").dump() == "{}");
      CHECK((findings.at("gflops").size() > 1) ==
            !findings.at("chosen").get<std::string>().empty());
    }
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) check_matmuls(rig, dtype);
    for (const DType dtype : {DType::f16, DType::bf16}) check_attention(rig, dtype);
    check_fast_products(rig);
    check_convolutions(rig, DType::f16);
  }
  CHECK(daemon.stops_cleanly());
}

}  // namespace
}  // namespace gpud::test
