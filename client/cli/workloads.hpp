#pragma once

// The ops that can be compared, and what a --shape means for each.

#include <gpud/gpud.hpp>

namespace gpuctl {

/// Axes go by letters. A capital has the extent of its small letter, and a digit is its own extent.
struct Workload {
  std::string axes;  // those of a shape, in order
  std::vector<std::string> inputs;
  std::string output;   // its first axes, as far as any is sampled
  std::string sampled;  // results along these are independent, so a check takes a few
  std::string cropped;  // a window slides along these, so a check takes their start

  /// Arithmetic operations: `work` for each combination of the `counted` axes.
  double work;
  std::string counted;
  bool is_product;  // so it may use matrix units

  std::vector<gpud::Shape> sweep;
  std::vector<gpud::Attribute> attributes;
};

bool has_workload(const std::string& op);

/// Throws for an op that has none, and lists those that do.
const Workload& workload_of(const std::string& op);

/// As "512x512x64". An element-wise op takes any number of extents, which make one.
gpud::Shape parse_shape(const std::string& op, const std::string& text);
std::string format_shape(const gpud::Shape& shape);

/// An op at one size.
struct Job {
  const Workload& workload() const { return workload_of(op); }
  int64_t extent(char axis) const;
  std::vector<gpud::Shape> input_shapes() const;
  double operations() const;

  /// About as many as it reads and writes.
  double bytes() const;

  /// As "matmul f16".
  std::string series() const { return op + ' ' + gpud::name_of(dtype); }

  std::string op;
  gpud::DType dtype;
  gpud::Shape shape;
};

}  // namespace gpuctl
