#include "compare/inputs.hpp"

#include <cmath>

#include "reference/table.hpp"

namespace gpuctl {
namespace {

namespace reference = gpud::reference;

/// A prime, so that no usual shape has equal rows.
constexpr int64_t period = 16381;

/// Where each input starts in the pattern, after the one before. It keeps them aligned.
constexpr int64_t input_shift = 1024;

/// The positions along an axis that a check takes. A sample ends with the last.
struct Positions {
  int64_t first, count, step;
};

/// The reference takes about 100 bytes for each element.
constexpr int64_t longest_checked_run = 1 << 21;

/// The input elements that one result needs.
int64_t run_of(const Job& job) {
  const Workload& workload = job.workload();
  int64_t run = 1;
  for (const char axis : workload.axes) {
    if ((workload.sampled + workload.cropped).find(axis) == std::string::npos)
      run *= job.extent(axis);
  }
  return run;
}

Positions positions_along(const Job& job, char axis) {
  const Workload& workload = job.workload();
  const int64_t extent = job.extent(axis);
  if (workload.cropped.find(axis) != std::string::npos) return {0, std::min<int64_t>(extent, 6), 1};
  if (workload.sampled.find(axis) == std::string::npos) return {0, extent, 1};
  const int64_t count = std::min<int64_t>(extent, workload.axes.size() == 1 ? 1000
                                                  : run_of(job) > 1 << 17   ? 1
                                                                            : 5);
  const int64_t step = count > 1 ? (extent - 1) / (count - 1) : 1;
  return {extent - 1 - step * (count - 1), count, step};
}

double relative_error(const reference::Array& actual, const reference::Array& expected) {
  reference::Real gap = 0;
  reference::Real magnitude = 0;
  for (size_t i = 0; i < std::min(actual.values.size(), expected.values.size()); ++i) {
    if (!std::isfinite(expected.values[i]) || !std::isfinite(actual.values[i])) continue;
    gap = std::max(gap, std::abs(actual.values[i] - expected.values[i]));
    magnitude = std::max(magnitude, std::abs(expected.values[i]));
  }
  return static_cast<double>(magnitude > 0 ? gap / magnitude : gap);
}

}  // namespace

void require_checkable(const Job& job) {
  if (run_of(job) <= longest_checked_run) return;
  throw gpud::Error(GPUD_ERROR_INVALID, "the shape '" + format_shape(job.shape) +
                                            "' is too long to check: one result may depend on " +
                                            std::to_string(longest_checked_run) +
                                            " elements of an input at most");
}

const Inputs::Pattern& Inputs::pattern_of(gpud::DType dtype) {
  if (!patterns_.contains(dtype)) {
    std::mt19937 random(1);
    reference::Array values = reference::random_array(dtype, {period}, random);
    const std::vector<char> bytes = encode(values);
    patterns_.emplace(dtype, Pattern{std::move(values),
                                     session_.upload(dtype, {period}, bytes.data(), bytes.size())});
  }
  return patterns_.at(dtype);
}

std::vector<gpud::Tensor> Inputs::make(const Job& job) {
  std::vector<gpud::Tensor> tensors;
  for (const gpud::Shape& shape : job.input_shapes()) {
    const int64_t start = input_shift * std::ssize(tensors);
    const int64_t end = start + reference::count_of(shape);
    const gpud::Tensor repeated = pattern_of(job.dtype_of_input(tensors.size()))
                                      .tensor.broadcast_to({end / period + 2, period});
    tensors.push_back(
        gpud::apply("copy", {repeated}).reshape({-1}).slice(0, start, end).reshape(shape));
  }
  return tensors;
}

reference::Call Inputs::sampled_call(const Job& job) {
  reference::Call call{job.op, {}, job.attributes()};
  for (const gpud::Shape& whole : job.input_shapes()) {
    const int64_t start = input_shift * std::ssize(call.inputs);
    std::vector<Positions> taken;
    reference::Array sample{job.dtype_of_input(call.inputs.size()), {}, {}};
    for (const char axis : job.workload().inputs[call.inputs.size()]) {
      const int64_t count = taken.emplace_back(positions_along(job, axis)).count;
      sample.shape.push_back(std::min(count, whole[sample.shape.size()]));  // of blocks
    }
    // The reference holds a block as its bytes.
    const std::vector<reference::Real>& values = pattern_of(sample.dtype).values.values;
    const int64_t run = std::ssize(values) / period;
    reference::for_each_index(sample.shape, [&](const gpud::Shape& index) {
      int64_t at = 0;
      for (size_t axis = 0; axis < index.size(); ++axis)
        at = at * whole[axis] + taken[axis].first + index[axis] * taken[axis].step;
      std::copy_n(values.begin() + (start + at) % period * run, run,
                  std::back_inserter(sample.values));
    });
    call.inputs.push_back(std::move(sample));
  }
  return call;
}

Accuracy Inputs::check(const Job& job, const std::vector<gpud::Tensor>& tensors) {
  const Workload& workload = job.workload();
  gpud::Tensor result = gpud::apply(job.op, tensors, job.attributes());
  const reference::Expected expected = result_of(sampled_call(job));
  for (int64_t axis = 0; axis < std::ssize(expected.array.shape); ++axis) {
    const auto [first, count, step] = axis < std::ssize(workload.output)
                                          ? positions_along(job, workload.output[axis])
                                          : Positions{0, expected.array.shape[axis], 1};
    result = result.slice(axis, first, first + count * step, step);
  }
  std::vector<char> bytes(result.count() * gpud::size_of(result.dtype()));
  result.read(bytes.data(), bytes.size());
  const reference::Array actual = reference::decode(result.dtype(), result.shape(), bytes);
  const std::string found = difference(actual, expected);
  return {relative_error(actual, expected.array),
          found == "none" ? "" : "in a sample of the result, " + found};
}

}  // namespace gpuctl
