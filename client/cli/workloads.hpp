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
  bool has_weights = false;  // as its last input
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
  std::vector<gpud::Attribute> attributes() const;

  /// Only the weights are quantized. Their last extent then counts blocks.
  gpud::DType dtype_of_input(size_t input) const;
  std::vector<gpud::Shape> input_shapes() const;

  double operations() const;

  /// A matmul in this dtype is the most that a device could do.
  gpud::DType arithmetic() const;

  /// The last ones, which stay on the device between calls.
  size_t resident_inputs() const { return workload().has_weights && !uploads_weights ? 1 : 0; }
  double uploaded_bytes() const;

  /// About as many as it writes, and as it reads and writes.
  double output_bytes() const;
  double bytes() const;

  /// As "matmul f16".
  std::string series() const { return op + ' ' + gpud::name_of(dtype) + (is_fast ? " fast" : ""); }

  std::string op;
  gpud::DType dtype;
  gpud::Shape shape;
  bool is_fast = false;
  bool uploads_weights = false;
};

}  // namespace gpuctl
