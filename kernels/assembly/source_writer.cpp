#include "kernels/assembly/source_writer.hpp"

#include <embedded_sources.hpp>

#include <bit>
#include <utility>

#include "protocol/codebooks/codebooks.hpp"

namespace gpud::core::kernels {

std::string SourceWriter::function_for(Op op, DType dtype) {
  std::string name = text("apply_", info(op).name, "_", dtype);
  if (!functions_.insert(name).second) return name;
  const std::string_view type = value_type(dtype);
  std::string parameters;
  for (size_t i = 0; i < info(op).arity; ++i) {
    parameters += text(i > 0 ? ", " : "", type, " ", "abc"[i]);
  }
  define("T ", type);
  define("FN(name) name##_", type);
  if (types_with_functions_.insert(type).second) add_library(dtype);
  const bool is_in_prelude = api_ == Api::opencl && op == Op::divide && type == "float";
  line("FUNCTION T ", name, "(", parameters,
       ") { PRECISE T result = ", is_in_prelude ? "divide_f32(a, b)" : info(op).expression,
       "; return round_", dtype, "(result); }");
  line("#undef T\n#undef FN");
  return name;
}

void SourceWriter::add_blocks() {
  line(embedded::blocks);
  const auto is_other = [](DType dtype) { return is_quantized(dtype) && !has_plain_blocks(dtype); };
  if (variant.reads_codebooks()) define_codebooks();
  if (std::ranges::any_of(variant.dtypes, is_other))
    line(embedded::small_blocks, embedded::lookups, embedded::coded_blocks);
  line(embedded::codes);
}

void SourceWriter::define_codebooks() {
  define("CODEBOOKS ", variant.dtypes.size());
#define GPUD_START(book) define(#book "_start ", offsetof(Codebooks, book) / sizeof(uint32_t), "u")
  GPUD_START(iq1);
  GPUD_START(iq2_xxs);
  GPUD_START(iq2_xs);
  GPUD_START(iq2_s);
  GPUD_START(iq3_xxs);
  GPUD_START(iq3_s);
#undef GPUD_START
}

/// The functions that expressions call, for the T that is defined.
void SourceWriter::add_library(DType dtype) {
  const DType computed = accumulator_of(dtype);
  define("T_WIDTH ", 8 * size_of(computed));
  if (info(dtype).category != Category::floating) {
    define("T_IS_SIGNED ", !is_unsigned(computed));
    line(embedded::integer_functions, "#undef T_WIDTH\n#undef T_IS_SIGNED");
    return;
  }
  const bool is_glsl = api_ == Api::vulkan;
  if (is_glsl && !std::exchange(has_glsl_math_, true)) line(embedded::vulkan_math);
  define("HAS_TRANSCENDENTALS ", !is_glsl || dtype != DType::f64);
  line(embedded::float_functions, "#undef T_WIDTH\n#undef HAS_TRANSCENDENTALS");
}

std::string convert(DType from, DType to, const std::string& value) {
  return text(to, "_from_", value_type(from), "(", value, ")");
}

std::string element_of(size_t slot, DType dtype, DType to, std::string_view index) {
  return convert(dtype, to,
                 text("decode_", dtype, "(LOAD", width(dtype), "(", slot, ", ", index, "))"));
}

std::string literal_of(float value, DType dtype) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return convert(DType::f32, dtype, text("FLOAT_OF_BITS(", bits, "u)"));
}

}  // namespace gpud::core::kernels
