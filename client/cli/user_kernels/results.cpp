#include "user_kernels/results.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <sstream>

namespace gpuctl::kernels {
namespace {

constexpr size_t values_at_once = 1 << 16;

/// It leaves room for sums in another order, and for each API's own transcendentals.
double usual_tolerance(gpud::DType dtype) {
  if (dtype == gpud::DType::f64) return 1e-10;
  return dtype == gpud::DType::f32 ? 1e-4 : 2e-2;
}

bool is_near(double value, double model, double tolerance, double scale) {
  if (std::isnan(model)) return std::isnan(value);
  if (std::isinf(model)) return value == model;
  return std::abs(value - model) <= tolerance * (std::abs(model) + scale);
}

}  // namespace

Results::Results(const StagedKernel& staged) {
  for (const size_t argument : staged.results()) {
    const gpud::Tensor& tensor = staged.tensor(argument);
    std::vector<char> bytes(static_cast<size_t>(tensor.count()) * gpud::size_of(tensor.dtype()));
    tensor.read(bytes.data(), bytes.size());
    results_.push_back({argument, tensor.dtype(), std::move(bytes)});
  }
}

std::string Results::difference_from(const Results& model, std::optional<double> tolerance) const {
  bool shares_any = false;
  for (const Result& result : results_) {
    const auto same = std::ranges::find(model.results_, result.argument, &Result::argument);
    if (same == model.results_.end()) continue;
    shares_any = true;
    std::string difference = result.difference_from(*same, tolerance);
    if (!difference.empty()) return difference;
  }
  return shares_any ? "" : "it writes other arguments";
}

bool Results::is_blank() const {
  return std::ranges::all_of(results_, [](const Result& result) {
    return std::ranges::all_of(result.bytes, std::logical_not());
  });
}

std::vector<double> Results::Result::values_from(size_t first) const {
  std::vector<double> values(std::min(values_at_once, count() - first));
  gpud::convert(dtype, &bytes[first * gpud::size_of(dtype)], gpud::DType::f64, values.data(),
                values.size());
  return values;
}

double Results::Result::mean_magnitude() const {
  double mean = 0;
  for (size_t first = 0; first < count(); first += values_at_once) {
    for (const double value : values_from(first))
      mean += std::isfinite(value) ? std::abs(value) / static_cast<double>(count()) : 0;
  }
  return mean;
}

std::string Results::Result::difference_from(const Result& model,
                                             std::optional<double> tolerance) const {
  if (dtype == model.dtype && bytes == model.bytes) return "";
  const size_t size = gpud::size_of(dtype);
  // A double cannot tell all integers apart.
  const bool compares_bits = dtype == model.dtype && !is_floating(dtype);
  const double allowed =
      tolerance.value_or(std::max(usual_tolerance(dtype), usual_tolerance(model.dtype)));
  const double scale = model.mean_magnitude();
  for (size_t first = 0; first < count(); first += values_at_once) {
    const std::vector<double> ours = values_from(first);
    const std::vector<double> theirs = model.values_from(first);
    for (size_t i = 0; i < ours.size(); ++i) {
      const size_t at = (first + i) * size;
      if (compares_bits ? std::memcmp(&bytes[at], &model.bytes[at], size) == 0
                        : is_near(ours[i], theirs[i], allowed, scale))
        continue;
      std::ostringstream words;
      words << std::setprecision(size > 4 ? 17 : 10) << "element " << first + i << " of argument "
            << argument + 1 << " is " << ours[i] << ", not " << theirs[i];
      return words.str();
    }
  }
  return "";
}

}  // namespace gpuctl::kernels
