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

  /// The name of a function that applies an element-wise op and rounds to `dtype`. The first call
  /// defines it, and must come outside the kernel, while T is undefined.
  std::string function_for(Op op, DType dtype);

  /// The layouts of the quantized operands, and how to read them.
  void add_blocks();

  const Variant& variant;
  std::string source;

 private:
  void define_codebooks();
  void add_library(DType dtype);

  Api api_;
  std::set<std::string_view> types_with_functions_;
  std::set<std::string> functions_;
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

/// The value of an operand's element, converted to `to`. `index` is source.
std::string element_of(size_t slot, DType dtype, DType to, std::string_view index);

/// The value, converted to `dtype`.
std::string literal_of(float value, DType dtype);

}  // namespace gpud::core::kernels
