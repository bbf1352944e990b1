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
      case Skeleton::pick:
        add_pick();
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

  size_t operand_count() const { return variant_.dtypes.size() + variant_.counters; }

  bool computes_with(DType dtype) const {
    const auto in_step = [&](const auto& step) { return std::get<DType>(step) == dtype; };
    return !variant_.copies_bits() && (std::ranges::count(variant_.dtypes, dtype) > 0 ||
                                       std::ranges::count(variant_.constants, dtype) > 0 ||
                                       std::ranges::any_of(variant_.steps, in_step));
  }

  /// What the prelude needs to know.
  void define_environment() {
    define("GROUP_SIZE ", variant_.group_size);
    define("HAS_F64 ", computes_with(DType::f64));
    define("HAS_I64 ", computes_with(DType::i64));
    define("NARROW_STORAGE ", target_.narrow_storage);
    define("BINDING_ALIGNMENT ", binding_alignment);
    define("RANK ", variant_.rank);
    define("OPERAND_COUNT ", operand_count());
    define("OWN_PARAMETERS ", own_parameter_count);
    define("PARAMETER_COUNT ", own_parameter_count + variant_.rank +
                                   operand_count() * (variant_.rank + 1) +
                                   2 * variant_.constants.size());
    std::string list;
    for (size_t slot = 0; slot < variant_.dtypes.size(); ++slot) {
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
    line("FUNCTION T ", name, "(", parameters, ") { PRECISE T result = ", info(op).expression,
         "; return round_", dtype, "(result); }");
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

  /// The values that an expression starts from, as their dtypes and the source of their bits.
  std::vector<std::pair<DType, std::string>> inputs() const {
    std::vector<std::pair<DType, std::string>> inputs;
    const auto add_operand = [&](size_t slot) {
      if (slot >= variant_.dtypes.size()) {
        inputs.emplace_back(DType::i32, text("CAST(uint, at[", slot, "])"));
      } else {
        const DType dtype = variant_.dtypes[slot];
        inputs.emplace_back(dtype, text("LOAD", width(dtype), "(", slot, ", at[", slot, "])"));
      }
    };
    const bool is_epilogue = variant_.skeleton == Skeleton::matmul;
    if (is_epilogue) add_operand(0);
    for (size_t slot = is_epilogue ? Matmul::own_operands : 1; slot < operand_count(); ++slot) {
      add_operand(slot);
    }
    for (size_t i = 0; const DType dtype : variant_.constants) {
      inputs.emplace_back(dtype,
                          text(width(dtype) == 64 ? "CONSTANT64(" : "CONSTANT32(", i++, ")"));
    }
    return inputs;
  }

  /// Statements that leave each value of the expression in v0, v1, ... and store the last.
  std::string evaluate_expression() {
    if (variant_.copies_bits())
      return text("STORE", width(output()), "(at[0], ", inputs().at(0).second, ")");

    std::string statements;
    std::vector<DType> values;
    const auto add_value = [&](DType dtype, const std::string& value) {
      statements += text(value_type(dtype), " v", values.size(), " = ", value, "; ");
      values.push_back(dtype);
    };
    for (const auto& [dtype, bits] : inputs())
      add_value(dtype, text("decode_", dtype, "(", bits, ")"));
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
    return statements + store("at[0]", text("v", values.size() - 1));
  }

  void add_map() {
    define("ASSIGN ", evaluate_expression());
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

  void add_pick() {
    const int64_t bits = width(output());
    define("MOVE(to, from) STORE", bits, "(to, LOAD", bits, "(1, from))");
    line(embedded::pick);
  }

  void add_matmul() {
    if (!variant_.steps.empty()) define("EPILOGUE ", evaluate_expression());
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
