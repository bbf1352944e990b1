#include "backends/cpu/rates.hpp"

#include <algorithm>

#include "backends/cpu/tasks.hpp"
#include "base/bytes.hpp"

namespace gpud::core::cpu {
namespace {

/// Our own loops take so many times longer over a product than BLAS does.
constexpr double own_loops_slowdown = 8;
constexpr double simd_slowdown = 2;  // of a thin product, or a fast BlockProduct

// BLAS is called for one matrix after another. It pads each to whole registers, and wakes a thread
// only for so many products.
constexpr double seconds_per_matrix = 1.5e-7;
constexpr int64_t register_tile = 8;
constexpr double products_per_thread = 1 << 18;

Effort effort_of(const Task& task, double threads) {
  if (std::holds_alternative<BlockProduct>(task.kind) ||
      std::holds_alternative<Decode>(task.kind) || std::holds_alternative<Window>(task.kind)) {
    double values = 1;
    for (const int64_t extent : task.shape()) values *= static_cast<double>(extent);
    const auto* product = std::get_if<BlockProduct>(&task.kind);
    return {(product != nullptr && product->is_fast ? simd_slowdown : own_loops_slowdown) * values};
  }
  if (!std::holds_alternative<Matmul>(task.kind)) return {};

  const MatmulProblem problem(task);
  const auto matrices = static_cast<double>(problem.batch);
  const auto products = [&](int64_t unit) {
    return static_cast<double>(round_up(problem.m, unit) * round_up(problem.n, unit)) *
           static_cast<double>(problem.k);
  };
  if (is_thin(task) || info(problem.a.dtype).category != Category::floating) {
    return {(is_thin(task) ? simd_slowdown : own_loops_slowdown) * matrices * products(1),
            matrices * seconds_per_matrix / threads};
  }
  const double busy_threads = std::clamp(products(1) / products_per_thread, 1.0, threads);
  return {matrices * products(register_tile) * threads / busy_threads,
          matrices * seconds_per_matrix};
}

}  // namespace

Rates rates_on(int threads) {
  return {.flops = 1e11 * threads,
          .bytes = 1e10,
          .steps = 3e9 * threads,
          .effort = [threads](const Task& task) { return effort_of(task, threads); }};
}

}  // namespace gpud::core::cpu
