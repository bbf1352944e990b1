#include "kernels/assembly/expression_source.hpp"

#include <utility>

namespace gpud::core::kernels {
namespace {

class ExpressionWriter {
 public:
  explicit ExpressionWriter(SourceWriter& writer) : writer_(writer), variant_(writer.variant) {}

  void write() {
    add_inputs();
    for (const auto& [op, dtype, arguments] : variant_.steps) {
      if (info(op).family == Family::reduction) {
        add_fold(op, dtype, arguments[0]);
      } else {
        add_step(op, dtype, arguments);
      }
    }
    const size_t last = values_.size() - 1;
    writer_.define("DECLARE_INPUTS ", declarations_);
    writer_.define("FOLDS ", folds_);
    writer_.define("FETCH_INPUTS ", take_fetches(last));
    if (variant_.copies_bits()) {
      writer_.define("EVALUATE");
      writer_.define("STORE_RESULT(index) STORE", width(variant_.dtypes[0]), "(index, ", last_bits_,
                     ")");
    } else {
      writer_.define("EVALUATE ", statements());
      writer_.define("STORE_RESULT(index) ", writer_.store("index", text("v", last)));
    }
  }

 private:
  struct Value {
    DType dtype;
    std::vector<size_t> arguments;
    std::string fetch;  // an input's, until it is taken
    std::string source;
  };

  std::string statements() const {
    std::string all;
    for (size_t number = 0; const Value& value : values_)
      all += text(value_type(value.dtype), " v", number++, " = ", value.source, "; ");
    return all;
  }

  void add_value(Value value, const std::string& source) {
    value.source = source;
    values_.push_back(std::move(value));
  }

  void add_bits(Value value, const std::string& bits) {
    last_bits_ = bits;
    const std::string decoded = text("decode_", value.dtype, "(", bits, ")");
    add_value(std::move(value), decoded);
  }

  void add_operand(size_t slot) {
    const bool is_counter = slot >= variant_.dtypes.size();
    const DType dtype = is_counter ? DType::i32 : variant_.dtypes[slot];
    const bool is_wide = width(dtype) == 64;
    const std::string bits = text("input", slot, "[item]");
    declarations_ += text(is_wide ? "bits64" : "uint", " input", slot, "[ITEMS]; ");
    const std::string load = is_counter ? "CAST(uint" : text("LOAD", width(dtype), "(", slot);
    add_bits({dtype, {}, text(bits, " = ", load, ", INDEX_OF(", slot, ")); ")}, bits);
  }

  void add_inputs() {
    const bool is_epilogue =
        variant_.skeleton == Skeleton::matmul || variant_.skeleton == Skeleton::matvec;
    if (is_epilogue) add_operand(0);
    const size_t count = variant_.dtypes.size() + variant_.counters;
    for (size_t slot = is_epilogue ? Matmul::own_operands : 1; slot < count; ++slot)
      add_operand(slot);
    for (size_t i = 0; const DType dtype : variant_.constants) {
      add_bits({dtype}, text(width(dtype) == 64 ? "CONSTANT64(" : "CONSTANT32(", i++, ")"));
    }
  }

  void add_step(Op op, DType dtype, const decltype(Step::arguments)& arguments) {
    const Value value{dtype, {arguments.begin(), arguments.begin() + info(op).arity}};
    std::string list;
    for (const size_t argument : value.arguments)
      list += text(list.empty() ? "v" : ", v", argument);
    if (op == Op::astype) {
      add_value(value, convert(values_[arguments[0]].dtype, dtype, list));
      return;
    }
    const std::string name = text(info(op).name, "_", values_.size());
    writer_.add_function(name, op, dtype);
    add_value(value, text(name, "(", list, ")"));
  }

  void add_fold(Op op, DType dtype, size_t argument) {
    const size_t number = values_.size();
    writer_.add_function(text("combine_", number), info(op).combine, dtype);
    const bool is_computed = !values_[argument].arguments.empty();
    writer_.define("FETCH_", number, " ", take_fetches(argument));
    std::string evaluation = statements();
    if (is_computed) {  // compilers would compute it again in later passes
      declarations_ += text("T kept", number, "[ITEMS]; ");
      values_[argument].source = text("kept", number, "[item]");
      evaluation += text(values_[argument].source, " = v", argument, ";");
    }
    writer_.define("EVALUATE_", number, " ", evaluation);
    folds_ += text("FETCH_ROW(FETCH_", number, ") FOLD(total", number, ", combine_", number, ", ",
                   identity_of(op, dtype), ", EVALUATE_", number, ", v", argument, ") ");
    add_value({dtype}, text("total", number));
  }

  /// For the inputs that a value depends on, and that no earlier call has given.
  std::string take_fetches(size_t number) {
    std::string fetches = std::exchange(values_[number].fetch, {});
    for (const size_t argument : std::exchange(values_[number].arguments, {})) {
      fetches += take_fetches(argument);
    }
    return fetches;
  }

  SourceWriter& writer_;
  const Variant& variant_;
  std::vector<Value> values_;
  std::string declarations_, folds_, last_bits_;
};

}  // namespace

void define_expression(SourceWriter& writer) {
  ExpressionWriter(writer).write();
}

}  // namespace gpud::core::kernels
