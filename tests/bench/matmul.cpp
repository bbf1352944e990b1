// Usage: gpud_bench [SIDE [DEVICE...]]
// Times square matmul on resident tensors from a client, through a daemon on loopback, in turns
// with the vendor's library called directly. docs/performance.md has the method and the figures.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <thread>

#include "bench/baselines.hpp"
#include "support/daemon.hpp"

namespace gpud::bench {
namespace {

constexpr int rounds = 9;
constexpr double round_seconds = 0.2;

/// Lets the other side's threads stop spinning.
constexpr std::chrono::milliseconds rest{200};

Problem make_problem(DType dtype, int side) {
  std::mt19937 random(1);
  const auto matrix = [&] {
    std::vector<float> values(static_cast<size_t>(side) * side);
    for (float& value : values) value = std::uniform_real_distribution(-1.0F, 1.0F)(random);
    std::vector<char> bytes(values.size() * size_of(dtype));
    convert(DType::f32, values.data(), dtype, bytes.data(), values.size());
    return bytes;
  };
  return {dtype, side, matrix(), matrix()};
}

/// Compares a sample of elements with dot products in f64.
void check_result(const Problem& problem, const Tensor& result) {
  const auto side = static_cast<size_t>(problem.side);
  const auto element = [&](const std::vector<char>& matrix, size_t index) {
    double value = 0;
    convert(problem.dtype, &matrix[index * size_of(problem.dtype)], DType::f64, &value, 1);
    return value;
  };
  const std::vector<double> values = result.to_vector<double>();
  const double rounding = problem.dtype == DType::f16 ? 0x1p-10 : 0x1p-23;
  std::mt19937 random(2);
  for (int sample = 0; sample < 500; ++sample) {
    const size_t at = random() % values.size();
    double sum = 0;
    for (size_t k = 0; k < side; ++k) {
      sum += element(problem.a, at / side * side + k) * element(problem.b, k * side + at % side);
    }
    if (!(std::abs(values[at] - sum) <= rounding * std::abs(sum) + problem.side * 0x1p-20)) {
      throw std::runtime_error("a timed result is wrong");
    }
  }
}

double seconds_each(const Multiply& multiply, int repeats) {
  std::this_thread::sleep_for(rest);
  const auto start = std::chrono::steady_clock::now();
  multiply(repeats);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

int repeats_for(const Multiply& multiply) {
  multiply(1);
  return static_cast<int>(std::ceil(round_seconds / seconds_each(multiply, 2)));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void compare(const Session& session, const Problem& problem) {
  const DeviceInfo device = session.device();
  const bool on_cpu = device.kind == "cpu" || device.kind == "software";
  const Multiply baseline = on_cpu ? openblas_baseline(problem) : cublas_baseline(problem);
  if (!baseline || (!on_cpu && device.vendor.find("NVIDIA") == std::string::npos)) {
    std::printf("%-9s has no baseline here\n", device.id.c_str());
    return;
  }
  const Shape shape{problem.side, problem.side};
  const Tensor a = session.upload(problem.dtype, shape, problem.a.data(), problem.a.size());
  const Tensor b = session.upload(problem.dtype, shape, problem.b.data(), problem.b.size());
  const Tensor c = session.zeros(problem.dtype, shape);
  const Multiply remote = [&](int repeats) {
    for (int i = 0; i < repeats; ++i) apply_into(c, "matmul", {a, b});
    session.sync();
  };

  const int our_repeats = repeats_for(remote);
  const int their_repeats = repeats_for(baseline);
  std::vector<double> ours, theirs, ratios;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(seconds_each(remote, our_repeats));
    theirs.push_back(seconds_each(baseline, their_repeats));
    ratios.push_back(theirs.back() / ours.back());
  }
  check_result(problem, c);
  const double teraflops = 2e-12 * std::pow(problem.side, 3);
  std::printf("%-9s %-4s %8.3f TFLOP/s  %-8s %8.3f  ratio %.3f (%.3f to %.3f)  %s\n",
              device.id.c_str(), name_of(problem.dtype), teraflops / median(ours),
              on_cpu ? "OpenBLAS" : "cuBLAS", teraflops / median(theirs), median(ratios),
              std::ranges::min(ratios), std::ranges::max(ratios), device.name.c_str());
  std::fflush(stdout);
}

void run(int side, const std::vector<std::string>& chosen) {
  const test::Daemon daemon(std::vector<std::string>{});
  const Problem floats = make_problem(DType::f32, side);
  const Problem halves = make_problem(DType::f16, side);
  for (const DeviceInfo& device : daemon.server().list_devices().devices) {
    if (chosen.empty() ? device.kind == "software" : std::ranges::count(chosen, device.id) == 0)
      continue;
    compare(daemon.connect(device.id), floats);
    if (device.kind == "gpu") compare(daemon.connect(device.id), halves);
  }
}

}  // namespace
}  // namespace gpud::bench

int main(int argc, char** argv) {
  try {
    gpud::bench::run(argc > 1 ? std::stoi(argv[1]) : 4096, {argv + std::min(argc, 2), argv + argc});
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "gpud_bench: %s\n", exception.what());
    return EXIT_FAILURE;
  }
}
