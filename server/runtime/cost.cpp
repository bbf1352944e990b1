#include "server/runtime/cost.hpp"

#include <algorithm>

namespace gpud::core::server {
namespace {

constexpr double launch_seconds = 2e-6;

/// An element with no neighbour in use still costs about this much memory traffic.
constexpr int64_t sector_bytes = 32;

/// In additions.
double cost_of(Op op) {
  switch (op) {
    case Op::divide:
    case Op::sqrt:
    case Op::rsqrt:
      return 8;
    case Op::sin:
    case Op::cos:
    case Op::pow:
      return 128;
    case Op::remainder:
    case Op::floor_divide:
      return 256;  // long division, which loops over the bits of the quotient
    default:
      return info(op).type_rule == TypeRule::transcendental ? 64 : 1;
  }
}

/// Beside f32, which devices are built for.
double slowdown_of(DType dtype, const Rates& rates) {
  if (dtype == DType::f64) return rates.f64_slowdown;
  if (dtype == DType::i64) return 8;
  return info(dtype).category == Category::integer ? 2 : 1;
}

/// The number of different elements in the view.
double distinct_elements(const View& view) {
  double count = 1;
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] != 0) count *= static_cast<double>(view.shape[axis]);
  }
  return count;
}

double bytes_of_reused(const View& view) {
  return distinct_elements(view) * static_cast<double>(size_of(view.dtype));
}

/// For each element, where neighbouring threads are `stride` elements apart.
double traffic_of(const View& view, int64_t stride) {
  const int64_t size = size_of(view.dtype);
  return static_cast<double>(std::max(size, std::min(std::abs(stride) * size, sector_bytes)));
}

/// What a task asks of a device.
struct Demand {
  double bytes = 0;
  double step_seconds = 0;
  double products = 0;
};

struct DemandOf {
  const Task& task;
  const Rates& rates;
  double points = volume(task);

  Demand operator()(const Map& map) const {
    double bytes = 0;
    for (const View& view : task.operands) bytes += traffic_of(view, view.strides.back());
    return {points * bytes, estimate_seconds(map, points, rates)};
  }

  Demand operator()(const Reduce& /*reduce*/) const {
    const View& output = task.operands[0];
    return {bytes_of_reused(output) + points * static_cast<double>(size_of(task.operands[1].dtype)),
            points * slowdown_of(output.dtype, rates) / rates.steps};
  }

  Demand operator()(const Pick& /*pick*/) const {
    double bytes = 0;
    for (const View& view : task.operands) {
      const int64_t stride = view.strides[view.rank() - 2];
      const bool jumps = stride == 0 && view.strides.back() != 0;  // wherever the indices say
      bytes += traffic_of(view, jumps ? sector_bytes : stride);
    }
    return {points * bytes};
  }

  Demand operator()(const Matmul& /*matmul*/) const {
    return {.bytes = reused_bytes(Matmul::own_operands), .products = points};
  }

  /// Attention multiplies twice at each point, and decoding a value costs as much as a product.
  template <class Other>
  Demand operator()(const Other& /*kind*/) const {
    return {.bytes = reused_bytes(task.operands.size()), .products = 2 * points};
  }

  double reused_bytes(size_t operands) const {
    double bytes = 0;
    for (size_t i = 0; i < operands; ++i) bytes += bytes_of_reused(task.operands[i]);
    return bytes;
  }
};

}  // namespace

double estimate_seconds(const Task& task, const Rates& rates) {
  const Demand demand = std::visit(DemandOf{task, rates}, task.kind);
  const Effort effort = rates.effort ? rates.effort(task) : Effort{};
  const double flops =
      2 * std::max(demand.products, effort.products) * slowdown_of(task.operands[0].dtype, rates);
  const double computing = effort.setup_seconds + demand.step_seconds + flops / rates.flops;
  return launch_seconds + effort.idleness * std::max(demand.bytes / rates.bytes, computing);
}

double estimate_seconds(const Map& map, double elements, const Rates& rates) {
  constexpr double rounding_to_16_bits = 8;
  double additions = 0;
  for (const Step& step : map.steps) {
    additions += cost_of(step.op) * slowdown_of(step.dtype, rates) +
                 (size_of(step.dtype) == 2 ? rounding_to_16_bits : 0);
  }
  return elements * additions / rates.steps;
}

int64_t longest_timely_depth(const Rates& rates) {
  // However small the result, a step along k keeps a device as long as so many flops would.
  constexpr double least_flops_per_depth = 1 << 16;
  return std::max<int64_t>(
      static_cast<int64_t>(slice_seconds * rates.flops / least_flops_per_depth), 4096);
}

double volume(const Task& task) {
  double count = 1;
  const bool picks = std::holds_alternative<Pick>(task.kind);
  for (const int64_t extent : task.shape().without_last(picks ? 1 : 0))
    count *= static_cast<double>(extent);
  return count;
}

}  // namespace gpud::core::server
