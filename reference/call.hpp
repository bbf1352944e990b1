#pragma once

#include "reference/array.hpp"

namespace gpud::reference {

/// An op with its operands on the host: what a reference takes, and what is sent to a device.
struct Call {
  /// The op, without the equation that follows the name of einsum.
  std::string name() const { return op.substr(0, op.find(':')); }

  bool has(const std::string& name) const;

  /// Each gives the attribute, or `fallback` if the call lacks it.
  Shape list(const std::string& name, const Shape& fallback = {}) const;
  int64_t integer(const std::string& name, int64_t fallback = 0) const;
  Real real(const std::string& name, Real fallback) const;
  DType dtype_or(DType fallback) const;

  /// The attribute `axis`, counted from the front of the first input.
  size_t axis(int64_t fallback) const;

  std::string op;
  std::vector<Array> inputs;
  std::vector<Attribute> attributes;
};

/// As "take(f32[3, 4], i32[2], axis=[1])".
std::string describe(const Call& call);

inline Array float_scalar(double value) {
  return {DType::f64, {}, {value}, true};
}

inline Array integer_scalar(int64_t value) {
  return {DType::i64, {}, {static_cast<Real>(value)}, true};
}

inline Array bool_scalar(bool value) {
  return {DType::boolean, {}, {value ? 1.0L : 0.0L}, true};
}

}  // namespace gpud::reference
