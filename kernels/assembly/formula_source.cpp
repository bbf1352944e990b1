#include "kernels/assembly/formula_source.hpp"

#include <algorithm>
#include <bitset>
#include <span>

namespace gpud::core::kernels {
namespace {

using Kind = Step::Kind;
using Steps = std::bitset<max_formula_steps>;

bool is_input(const Step& step) {
  return step.kind == Kind::load || step.kind == Kind::count;
}

/// Whether a step is bits, which a store copies without decoding them.
bool has_bits(const Step& step) {
  return is_input(step) || step.kind == Kind::constant || step.kind == Kind::position;
}

/// Step n's value is called vn.
class FormulaWriter {
 public:
  /// Unless it `is_single`, its inputs are arrays of items.
  FormulaWriter(SourceWriter& writer, const Formula& formula,
                std::optional<DType> result_dtype = {}, bool is_single = false)
      : writer_(writer), formula_(formula), result_dtype_(result_dtype), is_single_(is_single) {}

  /// The inputs that `roots` depend on, as statements that load them.
  std::string fetches(Steps roots) {
    std::string all;
    const Steps needed = needs_of(roots) & ~held_;
    for (size_t n = 0; n < formula_.size(); ++n) {
      const Step& step = formula_[n];
      if (!needed[n] || !is_input(step)) continue;
      const std::string index = text(is_single_ ? "PLACE_OF(" : "INDEX_OF(", slot_of(n), ")");
      const std::string bits =
          step.kind == Kind::count ? text("CAST(uint, ", index, ")")
          : is_packed(step) && !is_single_
              ? text("LOAD_FROM_PACK(", slot_of(n), ")")
              : text("LOAD", width(step.dtype), "(", slot_of(n), ", ", index, ")");
      all += text(is_single_ ? bits_type(n) : "", bits_of(n), " = ", bits, "; ");
    }
    return all;
  }

  /// Declares the values of `roots`, or for a store what it needs.
  std::string evaluation(Steps roots) {
    for (size_t n = 0; n < formula_.size(); ++n) {
      if (formula_[n].kind == Kind::store && has_bits(formula_[formula_[n].arguments[0]]))
        roots.reset(n);
    }
    std::string all;
    const Steps needed = needs_of(roots);
    for (size_t n = 0; n < formula_.size(); ++n) {
      if (needed[n] && formula_[n].kind != Kind::store)
        all += text(value_type(formula_[n].dtype), " v", n, " = ", value_of(n), "; ");
    }
    return all;
  }

  Steps store_steps() const {
    Steps steps;
    for (size_t n = 0; n < formula_.size(); ++n) steps[n] = formula_[n].kind == Kind::store;
    return steps;
  }

  std::string stores() const {
    std::string all;
    for (const Step& step : formula_) {
      if (step.kind != Kind::store) continue;
      const size_t from = step.arguments[0];
      const std::string start =
          is_packed(step)
              ? text("STORE_IN_PACK(", int{step.slot}, ", ")
              : text(writer_.variant.keeps_greatest ? "RAISE" : "STORE", width(step.dtype), "(",
                     int{step.slot}, ", PLACE_OF(", int{step.slot}, "), ");
      if (is_of_row_[from]) all += text("if (IS_NEW_PLACE(", int{step.slot}, ")) ");
      all += text(start, has_bits(formula_[from]) ? bits_of(from) : encoded(from), "); ");
    }
    return all;
  }

  /// Defines the macros that a Map and `before` have in common. If the skeleton `holds_row` in
  /// registers, a pass leaves its inputs and what it computed to later ones.
  void define_passes(Steps roots, bool holds_row) {
    std::string folds;
    for (size_t n = 0; n < formula_.size(); ++n) {
      if (is_fold(formula_[n])) {
        folds += define_fold(n, holds_row);
      } else if (follows_from_folds(n)) {
        folds += evaluate_once(n);
      }
    }
    if (const std::optional<DType> dtype = fold_dtype(formula_))
      writer_.define("Total ", value_type(*dtype));
    writer_.define("FOLDS ", folds);
    writer_.define("FETCH_INPUTS ", fetches(roots));
    writer_.define("EVALUATE ", evaluation(roots));

    std::string declarations;
    for (size_t n = 0; n < formula_.size(); ++n) {
      if (is_input(formula_[n])) declarations += text(bits_type(n), "input", n, "[items]; ");
      if (kept_[n]) declarations += text(value_type(formula_[n].dtype), " kept", n, "[items]; ");
    }
    writer_.define("DECLARE_INPUTS(items) ", declarations);
  }

 private:
  bool is_packed(const Step& step) const {
    return (writer_.variant.packed_slots >> step.slot & 1U) != 0;
  }

  /// Encoding a 16-bit float rounds it, so a store needs no conversion of an f32 before that.
  std::string encoded(size_t n) const {
    const Step& step = formula_[n];
    const bool only_rounds = step.kind == Kind::apply && step.op == Op::astype && !kept_[n] &&
                             !is_of_row_[n] && accumulator_of(step.dtype) == DType::f32 &&
                             formula_[step.arguments[0]].dtype == DType::f32;
    if (only_rounds) return text("encode_", step.dtype, "(v", int{step.arguments[0]}, ")");
    return text(step.dtype == DType::f16 ? "encode_exact_" : "encode_", step.dtype, "(v", n, ")");
  }

  int slot_of(size_t n) const { return formula_[n].slot; }
  const char* bits_type(size_t n) const {
    return width(formula_[n].dtype) == 64 ? "bits64 " : "uint ";
  }

  std::string bits_of(size_t n) const {
    if (is_input(formula_[n])) return text("input", n, is_single_ ? "" : "[item]");
    const bool is_wide = width(formula_[n].dtype) == 64;
    if (formula_[n].kind == Kind::position)
      return is_wide ? "MAKE_BITS64(POSITION, 0u)" : "POSITION";
    return text(is_wide ? "CONSTANT64(" : "CONSTANT32(", slot_of(n), ")");
  }

  std::string value_of(size_t n) {
    const Step& step = formula_[n];
    if (has_bits(step)) return text("decode_", step.dtype, "(", bits_of(n), ")");
    if (step.kind == Kind::result) return convert(result_dtype_.value(), step.dtype, "result");
    if (kept_[n]) return text("kept", n, "[item]");
    if (is_of_row_[n]) return text("total", n);
    std::string list;
    for (size_t i = 0; i < arity_of(step); ++i)
      list += text(i > 0 ? ", v" : "v", int{step.arguments.at(i)});
    if (step.op == Op::astype) return convert(formula_[step.arguments[0]].dtype, step.dtype, list);
    return text(writer_.function_for(step.op, step.dtype), "(", list, ")");
  }

  /// With the steps that they depend on, back to what earlier passes have worked out.
  Steps needs_of(Steps steps) const {
    for (size_t n = formula_.size(); n-- > 0;) {
      const Step& step = formula_[n];
      if (!steps[n] || kept_[n] || is_of_row_[n]) continue;
      for (size_t i = 0; i < arity_of(step); ++i) steps.set(step.arguments.at(i));
    }
    return steps;
  }

  /// Gives the call of FOLD.
  std::string define_fold(size_t n, bool holds_row) {
    const Step& fold = formula_[n];
    const size_t argument = fold.arguments[0];
    const Steps root = Steps().set(argument);
    writer_.define("FETCH_", n, " ", fetches(root));
    std::string statements = evaluation(root);
    if (holds_row) {
      const Steps evaluated = needs_of(root);
      held_ |= evaluated;
      statements += keep_for_later(evaluated, n);
    }
    writer_.define("EVALUATE_", n, " ", statements);
    is_of_row_.set(n);
    return text("FOLD(total", n, ", ", writer_.function_for(info(fold.op).combine, fold.dtype),
                ", ", literal_of(info(fold.op).identity, fold.dtype), ", FETCH_", n, ", EVALUATE_",
                n, ", v", argument, ") ");
  }

  /// Of the values that a fold's pass has computed, those that a later one takes. Compilers would
  /// compute them again.
  std::string keep_for_later(Steps evaluated, size_t fold) {
    std::string statements;
    for (size_t user = 0; user < formula_.size(); ++user) {
      if (evaluated[user] || user == fold || is_done_[user]) continue;
      for (const size_t n : std::span(formula_[user].arguments).first(arity_of(formula_[user]))) {
        if (!evaluated[n] || has_bits(formula_[n]) || is_of_row_[n] || kept_[n]) continue;
        kept_.set(n);
        statements += text(value_of(n), " = v", n, "; ");
      }
    }
    is_done_ |= evaluated;
    return statements;
  }

  bool follows_from_folds(size_t n) const {
    const Step& step = formula_[n];
    const auto arguments = std::span(step.arguments).first(arity_of(step));
    const auto is_of_row = [&](size_t argument) { return is_of_row_[argument]; };
    const auto varies = [&](size_t argument) {
      return !is_of_row(argument) && formula_[argument].kind != Kind::constant;
    };
    return step.kind == Kind::apply && std::ranges::any_of(arguments, is_of_row) &&
           std::ranges::none_of(arguments, varies);
  }

  /// Not every compiler sees that a row's elements share such a value.
  std::string evaluate_once(size_t n) {
    const std::string statements = evaluation(Steps().set(n));
    is_of_row_.set(n);
    return text(value_type(formula_[n].dtype), " total", n, "; { ", statements, "total", n, " = v",
                n, "; } ");
  }

  SourceWriter& writer_;
  const Formula& formula_;
  std::optional<DType> result_dtype_;
  bool is_single_;
  Steps held_, kept_;  // inputs and computed values that are in registers from an earlier pass
  Steps is_done_;      // by an earlier pass
  Steps is_of_row_;    // the folds so far, and what follows from them alone
};

}  // namespace

void define_map(SourceWriter& writer, std::optional<DType> result_dtype) {
  FormulaWriter formula(writer, writer.variant.after, result_dtype);
  formula.define_passes(formula.store_steps(), true);
  writer.define("STORE_RESULTS ", formula.stores());
  std::string outputs;
  for (const Step& step : writer.variant.after) {
    if (step.kind == Kind::store) outputs += text(" EACH(", int{step.slot}, ")");
  }
  writer.define("OUTPUTS(EACH)", outputs);
}

void define_before(SourceWriter& writer, DType dtype) {
  const Formula& before = writer.variant.before;
  const size_t last = before.size() - 1;
  FormulaWriter(writer, before).define_passes(Steps().set(last), false);
  writer.define("VALUE ", convert(before[last].dtype, dtype, text("v", last)));
}

void define_after(SourceWriter& writer, std::string_view name, const Formula& after,
                  DType result_dtype) {
  FormulaWriter formula(writer, after, result_dtype, true);
  const Steps roots = formula.store_steps();
  writer.define(name, "(result) { ", formula.fetches(roots), formula.evaluation(roots),
                formula.stores(), "}");
}

bool computes_with(const Formula& formula, DType dtype) {
  return std::ranges::any_of(formula, [&](const Step& step) {
    if (step.kind == Kind::result) return step.dtype == dtype;
    return step.kind == Kind::apply &&
           (step.dtype == dtype || formula[step.arguments[0]].dtype == dtype);
  });
}

}  // namespace gpud::core::kernels
