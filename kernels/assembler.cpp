#include "kernels/assembler.hpp"

#include <embedded_sources.hpp>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

namespace gpud::core::kernels {
namespace {

std::string_view value_type(DType dtype) {
  return info(dtype).value_type;
}

int64_t width(DType dtype) {
  return 8 * size_of(dtype);
}

std::string convert(DType from, DType to, const std::string& value) {
  return text(to, "_from_", value_type(from), "(", value, ")");
}

class Assembler {
 public:
  Assembler(const Variant& variant, const Target& target) : variant_(variant), target_(target) {}

  std::string assemble() {
    if (target_.api == Api::vulkan) line("#version 450");
    define_environment();
    line(prelude(), embedded::scalars, embedded::indexing);
    switch (variant_.skeleton) {
      case Skeleton::map:
        add_map();
        break;
      case Skeleton::reduce:
        add_reduce();
        break;
      case Skeleton::matmul:
        add_matmul();
        break;
    }
    return source_;
  }

 private:
  template <class... Parts>
  void line(const Parts&... parts) {
    source_ += text(parts..., '\n');
  }

  template <class... Parts>
  void define(const Parts&... parts) {
    line("#define ", parts...);
  }

  std::string_view prelude() const {
    if (target_.api == Api::cuda) return embedded::cuda;
    return target_.api == Api::opencl ? embedded::opencl : embedded::vulkan;
  }

  DType output() const { return variant_.dtypes[0]; }

  bool copies_bits() const {
    return variant_.skeleton == Skeleton::map && variant_.steps.empty() &&
           variant_.dtypes.size() == 2;
  }

  bool computes_with(DType dtype) const {
    return !copies_bits() && (std::ranges::count(variant_.dtypes, dtype) > 0 ||
                              std::ranges::any_of(variant_.steps, [&](const auto& step) {
                                return std::get<DType>(step) == dtype;
                              }));
  }

  /// What the prelude needs to know.
  void define_environment() {
    const auto operands = static_cast<int>(variant_.dtypes.size());
    define("GROUP_SIZE ", variant_.group_size);
    define("HAS_F64 ", computes_with(DType::f64));
    define("HAS_I64 ", computes_with(DType::i64));
    define("NARROW_STORAGE ", target_.narrow_storage);
    define("BINDING_ALIGNMENT ", binding_alignment);
    define("RANK ", variant_.rank);
    define("OPERAND_COUNT ", operands);
    define("OWN_PARAMETERS ", own_parameter_count);
    define("PARAMETER_COUNT ",
           own_parameter_count + variant_.rank + operands * (variant_.rank + 1));
    std::string list;
    for (int slot = 0; slot < operands; ++slot) {
      list += text(" EACH(", slot, ", ", width(variant_.dtypes[slot]), ")");
    }
    define("OPERANDS(EACH)", list);
  }

  std::string load(size_t slot, std::string_view index) const {
    const DType dtype = variant_.dtypes[slot];
    return text("decode_", dtype, "(LOAD", width(dtype), "(", slot, ", ", index, "))");
  }

  std::string store(std::string_view index, const std::string& value) const {
    return text("STORE", width(output()), "(", index, ", encode_", output(), "(", value, "))");
  }

  /// Defines a function that applies an element-wise op and rounds to `dtype`.
  void add_function(const std::string& name, Op op, DType dtype) {
    const std::string_view type = value_type(dtype);
    std::string parameters;
    for (size_t i = 0; i < info(op).arity; ++i) {
      parameters += text(i > 0 ? ", " : "", type, " ", "abc"[i]);
    }
    define("T ", type);
    define("FN(name) name##_", type);
    if (types_with_functions_.insert(type).second) add_library(dtype);
    line("FUNCTION T ", name, "(", parameters, ") { return round_", dtype, "(", info(op).expression,
         "); }");
    line("#undef T\n#undef FN");
  }

  /// The functions that expressions call, for the T that is defined.
  void add_library(DType dtype) {
    if (info(dtype).category != Category::floating) {
      line(embedded::integer_functions);
      return;
    }
    const bool is_glsl = target_.api == Api::vulkan;
    if (is_glsl && !std::exchange(has_glsl_math_, true)) line(embedded::vulkan_math);
    define("HAS_TRANSCENDENTALS ", !is_glsl || dtype != DType::f64);
    line(embedded::float_functions, "#undef HAS_TRANSCENDENTALS");
  }

  /// Defines T as the accumulator's type, and LOAD_n and STORE as converting to and from it.
  void define_accumulator_access(DType accumulator) {
    define("T ", value_type(accumulator));
    for (size_t slot = 0; slot < variant_.dtypes.size(); ++slot) {
      define("LOAD_", slot, "(index) ",
             convert(variant_.dtypes[slot], accumulator, load(slot, "index")));
    }
    define("STORE(index, value) ", store("index", "value"));
  }

  /// Statements that leave each value of the expression in v0, v1, ... and store the last.
  std::string evaluate_expression() {
    std::string statements;
    std::vector<DType> values;
    const auto add_value = [&](DType dtype, const std::string& value) {
      statements += text(value_type(dtype), " v", values.size(), " = ", value, "; ");
      values.push_back(dtype);
    };
    for (size_t slot = 1; slot < variant_.dtypes.size(); ++slot) {
      add_value(variant_.dtypes[slot], load(slot, text("at[", slot, "]")));
    }
    for (const auto& [op, dtype, arguments] : variant_.steps) {
      std::string list;
      for (size_t i = 0; i < info(op).arity; ++i) list += text(i > 0 ? ", v" : "v", +arguments[i]);
      if (op == Op::astype) {
        add_value(dtype, convert(values[arguments[0]], dtype, list));
      } else {
        const std::string name = text(info(op).name, "_", values.size());
        add_function(name, op, dtype);
        add_value(dtype, text(name, "(", list, ")"));
      }
    }
    if (values.empty()) add_value(output(), text("CAST(", value_type(output()), ", 0)"));
    return statements + store("at[0]", text("v", values.size() - 1));
  }

  void add_map() {
    const int64_t bits = width(output());
    const std::string assignment = copies_bits()
                                       ? text("STORE", bits, "(at[0], LOAD", bits, "(1, at[1]))")
                                       : evaluate_expression();
    define("ASSIGN ", assignment);
    define("ITEMS_PER_THREAD ", map_items_per_thread);
    line(embedded::map);
  }

  void add_reduce() {
    const DType accumulator = accumulator_of(output());
    add_function("combine", info(variant_.reduction).combine, accumulator);
    define_accumulator_access(accumulator);
    const auto identity = std::bit_cast<uint32_t>(info(variant_.reduction).identity);
    define("IDENTITY ", convert(DType::f32, accumulator, text("FLOAT_OF_BITS(", identity, "u)")));
    line(embedded::reduce);
  }

  void add_matmul() {
    const DType accumulator = accumulator_of(output());
    define_accumulator_access(accumulator);
    define("QUAD quad_", value_type(accumulator));
    define("SIDE ", variant_.tile.side);
    define("QUADS_PER_THREAD ", variant_.tile.quads_per_thread);
    define("DEPTH ", variant_.tile.depth);
    line(embedded::matmul);
  }

  const Variant& variant_;
  const Target& target_;
  std::string source_;
  std::set<std::string_view> types_with_functions_;
  bool has_glsl_math_ = false;
};

}  // namespace

std::string assemble(const Variant& variant, const Target& target) {
  return Assembler(variant, target).assemble();
}

}  // namespace gpud::core::kernels
