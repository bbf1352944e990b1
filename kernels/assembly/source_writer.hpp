#pragma once

#include <set>
#include <string>

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

/// Builds up one kernel's source, and writes the dialect's scalar code.
class SourceWriter {
 public:
  SourceWriter(const Variant& kernel, Api api) : variant(kernel), api_(api) {}

  template <class... Parts>
  void line(const Parts&... parts) {
    source += text(parts..., '\n');
  }

  template <class... Parts>
  void define(const Parts&... parts) {
    line("#define ", parts...);
  }

  /// Defines a function that applies an element-wise op and rounds to `dtype`. T must be undefined.
  void add_function(const std::string& name, Op op, DType dtype);

  /// A statement that writes a value to the output.
  std::string store(std::string_view index, const std::string& value) const;

  const Variant& variant;
  std::string source;

 private:
  void add_library(DType dtype);

  Api api_;
  std::set<std::string_view> types_with_functions_;
  bool has_glsl_math_ = false;
};

inline std::string_view value_type(DType dtype) {
  return info(dtype).value_type;
}

/// In bits.
inline int64_t width(DType dtype) {
  return 8 * unit_of(dtype);
}

std::string convert(DType from, DType to, const std::string& value);
std::string identity_of(Op reduction, DType dtype);

}  // namespace gpud::core::kernels
