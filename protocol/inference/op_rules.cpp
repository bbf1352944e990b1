#include "protocol/inference/op_rules.hpp"

#include "protocol/inference/families.hpp"

namespace gpud::core {
namespace {

/// A descriptor's rules for plain numbers, so that the code below is compiled once.
struct Rules {
  InputRole (*role)(Op, size_t);
  InputForm (*form)(size_t);
  bool (*moves_blocks)(Op);
  void (*check_dtypes)(const Given<TensorRef>&);
  Dims (*shape)(const Given<TensorRef>&);
};

template <class Descriptor>
Dims shape_by(const Given<TensorRef>& call) {
  return Descriptor::shape(call);
}

template <class Descriptor>
constexpr Rules rules_from() {
  return {Descriptor::role, Descriptor::form, Descriptor::moves_blocks, Descriptor::check_dtypes,
          shape_by<Descriptor>};
}

constexpr std::array rule_table{
#define GPUD_FAMILY(name, Descriptor) rules_from<families::Descriptor>(),
#include "protocol/ops/ops.def"
};

const Rules& rules_of(const OpInfo& op) {
  return rule_table[static_cast<size_t>(op.family)];
}

void check_quantized(const OpInfo& op, const Inputs& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const View& view = inputs[i].view;
    const bool has_blocks = !inputs[i].scalar && is_quantized(view.dtype);
    const bool wants_blocks = role_of(op, i) == InputRole::blocks;
    if (wants_blocks && !has_blocks) {
      fail(ErrorKind::invalid, "input ", i + 1, " must be quantized, not ", view.dtype);
    }
    const bool decodes = wants_blocks || role_of(op, i) == InputRole::value_or_blocks;
    if (has_blocks && !decodes && !rules_of(op).moves_blocks(op.op)) {
      fail(ErrorKind::invalid, "input ", i + 1, " cannot be ", view.dtype, "; dequantize it first");
    }
    if (has_blocks) require_spare_axis(view.rank());
  }
}

void check_inputs(const OpInfo& op, const Inputs& inputs) {
  if (inputs.size() < op.least_arity || inputs.size() > op.arity) {
    const size_t bound = std::clamp(inputs.size(), op.least_arity, op.arity);
    const char* side = inputs.size() < bound ? "at least " : "at most ";
    fail(ErrorKind::invalid, "takes ", op.least_arity == op.arity ? "" : side, bound,
         bound == 1 ? " input" : " inputs", ", not ", inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputForm form = rules_of(op).form(i);
    if (form == (inputs[i].scalar ? InputForm::tensor : InputForm::scalar)) {
      fail(ErrorKind::invalid, "input ", i + 1, " must be a ",
           form == InputForm::scalar ? "scalar, not a tensor" : "tensor, not a scalar");
    }
  }
}

/// A scalar matters only if it is of a higher kind than the tensors.
DType promoted_dtype(const OpInfo& op, const Inputs& inputs, const DeviceInfo& device) {
  DType promoted = DType::boolean;
  Category scalars = Category::boolean;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputRole role = role_of(op, i);
    if (role != InputRole::value && role != InputRole::value_or_blocks) continue;
    if (inputs[i].scalar) {
      scalars = std::max(scalars, category_of(*inputs[i].scalar));
    } else {
      const DType dtype = inputs[i].view.dtype;
      const bool is_decoded = role == InputRole::value_or_blocks && is_quantized(dtype);
      promoted = promote(promoted, is_decoded ? DType::f32 : dtype);
    }
  }
  if (scalars <= info(promoted).category) return promoted;
  const DType usual = default_dtype(scalars);
  return usual == DType::i64 && !device.dtypes.contains(usual) ? DType::i32 : usual;
}

DType require_numeric(DType dtype) {
  if (dtype == DType::boolean) {
    fail(ErrorKind::invalid, "is not defined for bool; convert to a numeric dtype first");
  }
  return dtype;
}

DType require_not_float(DType dtype) {
  if (info(dtype).category == Category::floating)
    fail(ErrorKind::invalid, "is not defined for ", dtype, "; convert to an integer dtype first");
  return dtype;
}

DType operand_dtype(TypeRule rule, DType promoted, std::optional<DType> requested) {
  switch (rule) {
    case TypeRule::unchanged:
    case TypeRule::compared:
    case TypeRule::selected:
    case TypeRule::ranked:
      break;
    case TypeRule::moved:
      return requested.value_or(promoted);
    case TypeRule::floating:
    case TypeRule::transcendental:
      return info(promoted).category == Category::floating ? promoted : DType::f32;
    case TypeRule::logical:
      return DType::boolean;
    case TypeRule::requested:
      if (!requested) fail(ErrorKind::invalid, "needs a 'dtype' attribute");
      return *requested;
    case TypeRule::numeric:
      return require_numeric(promoted);
    case TypeRule::counted:
      return require_numeric(requested.value_or(promoted));
    case TypeRule::widened:
      return require_numeric(
          requested.value_or(is_unsigned(promoted) ? DType::u64 : promote(promoted, DType::i64)));
    case TypeRule::integral:
      return require_numeric(require_not_float(promoted));
    case TypeRule::bitwise:
      return require_not_float(promoted);
  }
  return promoted;
}

void check_scalars(const OpInfo& op, const Inputs& inputs, const Signature& signature) {
  if (op.family == Family::arange) {
    const auto scalar = [&](size_t input) { return inputs[input].scalar.value(); };
    families::Arange::require_fitting(scalar(0), scalar(1), scalar(2), signature.result_dtype);
    return;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].scalar && role_of(op, i) != InputRole::condition) {
      require_fit(*inputs[i].scalar, signature.operand_dtype);
    }
  }
}

void check_device(const OpInfo& op, const Inputs& inputs, const Signature& signature,
                  const DeviceInfo& device) {
  const DType operand = signature.operand_dtype;
  bool only_moves = op.type_rule == TypeRule::moved || op.type_rule == TypeRule::requested;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].scalar || role_of(op, i) == InputRole::index) continue;
    require_offered(device, op.op, inputs[i].view.dtype);
    if (only_moves && inputs[i].view.dtype == operand) continue;
    only_moves = false;
    require_arithmetic(device, inputs[i].view.dtype);
  }
  (only_moves ? require_storage : require_arithmetic)(device, operand);
  require_offered(device, op.op, operand);
  if (signature.result_dtype != operand && op.type_rule != TypeRule::ranked) {
    require_arithmetic(device, signature.result_dtype);
  }
  if ((op.type_rule == TypeRule::transcendental || op.op == Op::pow) && operand == DType::f64 &&
      device.lacks_f64_transcendentals) {
    fail(ErrorKind::unsupported, device.id,
         " has no transcendental functions in f64; convert to f32");
  }
}

}  // namespace

InputRole role_of(const OpInfo& op, size_t input) {
  return rules_of(op).role(op.op, input);
}

Signature infer(Op op, const Inputs& inputs, const Attributes& attributes,
                const DeviceInfo& device) {
  const OpInfo& row = info(op);
  check_inputs(row, inputs);
  attributes.check_keys(row.attributes);

  const auto requested = attributes.dtype();
  const Given<TensorRef> call{op, inputs, attributes};
  check_quantized(row, inputs);
  rules_of(row).check_dtypes(call);
  if (requested && is_quantized(*requested)) {
    fail(ErrorKind::invalid, "cannot make ", *requested, "; quantized tensors are uploaded");
  }

  const DType operand =
      operand_dtype(row.type_rule, promoted_dtype(row, inputs, device), requested);
  Signature signature{operand, requested.value_or(operand), rules_of(row).shape(call)};
  if (row.type_rule == TypeRule::compared) signature.result_dtype = DType::boolean;
  if (row.type_rule == TypeRule::ranked) signature.result_dtype = DType::i64;
  byte_count(signature.result_dtype, signature.result_shape);
  // Such a type is computed as f32, whose next number it would round away.
  if (op == Op::nextafter && size_of(operand) == 2)
    fail(ErrorKind::invalid, "is not defined for ", operand, "; convert to f32 first");
  if (is_quantized(operand)) require_spare_axis(signature.result_shape.size());

  check_scalars(row, inputs, signature);
  check_device(row, inputs, signature, device);
  return signature;
}

}  // namespace gpud::core
