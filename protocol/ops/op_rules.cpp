#include "protocol/ops/op_rules.hpp"

#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {
namespace {

/// What an input is to its op.
enum class Role : uint8_t {
  value,      // decides the type, and is converted to it
  converted,  // is converted to the type that the others decide
  condition,
  index,
  blocks,  // quantized, and decoded
};

Role role_of(const OpInfo& op, size_t input) {
  switch (op.family) {
    case Family::elementwise:
      return op.type_rule == TypeRule::selected && input == 0 ? Role::condition : Role::value;
    case Family::take:
    case Family::take_along_axis:
    case Family::index_copy:
      return input == 1 ? Role::index : Role::value;
    case Family::pad:
    case Family::norm:
    case Family::rotary:
      return input == 0 ? Role::value : Role::converted;
    case Family::attention:
      return input < 3 ? Role::value : Role::converted;
    case Family::dequantize:
      return Role::blocks;
    case Family::quantized_matmul:
      return input == 0 ? Role::converted : Role::blocks;
    default:
      return Role::value;
  }
}

bool moves_blocks(const OpInfo& op) {
  return op.op == Op::copy || op.family == Family::take || op.family == Family::take_along_axis ||
         op.family == Family::index_copy;
}

/// Tasks give a block's contents an axis.
void require_spare_axis(const Dims& shape) {
  if (shape.size() < max_rank) return;
  fail(ErrorKind::invalid, "takes at most ", max_rank - 1, " dimensions with quantized tensors");
}

void require_single_or_half(DType dtype) {
  if (info(dtype).category == Category::floating && dtype != DType::f64) return;
  fail(ErrorKind::invalid, "works with f32, f16 or bf16, not ", dtype);
}

void check_quantized(const OpInfo& op, const Inputs& inputs, std::optional<DType> requested) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const View& view = inputs[i].view;
    const bool has_blocks = !inputs[i].scalar && is_quantized(view.dtype);
    if (role_of(op, i) == Role::blocks && !has_blocks) {
      fail(ErrorKind::invalid, "input ", i + 1, " must be quantized, not ", view.dtype);
    }
    if (has_blocks && role_of(op, i) != Role::blocks && !moves_blocks(op)) {
      fail(ErrorKind::invalid, "input ", i + 1, " cannot be ", view.dtype, "; dequantize it first");
    }
    if (has_blocks || op.family == Family::quantized_matmul) require_spare_axis(view.shape);
  }
  if (op.family == Family::quantized_matmul) require_single_or_half(inputs[0].view.dtype);
  if (op.family == Family::dequantize) require_single_or_half(requested.value_or(DType::f32));
  if (requested && is_quantized(*requested)) {
    fail(ErrorKind::invalid, "cannot make ", *requested, "; quantized tensors are uploaded");
  }
}

void check_inputs(const OpInfo& op, const Inputs& inputs) {
  if (inputs.size() < op.least_arity || inputs.size() > op.arity) {
    const size_t bound = std::clamp(inputs.size(), op.least_arity, op.arity);
    const char* side = inputs.size() < bound ? "at least " : "at most ";
    fail(ErrorKind::invalid, "takes ", op.least_arity == op.arity ? "" : side, bound,
         bound == 1 ? " input" : " inputs", ", not ", inputs.size());
  }
  if (op.family == Family::elementwise || op.family == Family::full) return;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_scalar = op.family == Family::arange || (op.family == Family::pad && i == 1);
    if (inputs[i].scalar.has_value() != is_scalar) {
      fail(ErrorKind::invalid, "input ", i + 1, " must be a ",
           is_scalar ? "scalar, not a tensor" : "tensor, not a scalar");
    }
    if (role_of(op, i) == Role::index && info(inputs[i].view.dtype).category != Category::integer) {
      fail(ErrorKind::invalid, "indices must be integers, not ", inputs[i].view.dtype);
    }
  }
}

/// A scalar matters only if it is of a higher kind than the tensors.
DType promoted_dtype(const OpInfo& op, const Inputs& inputs, const DeviceInfo& device) {
  DType promoted = DType::boolean;
  Category scalars = Category::boolean;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (role_of(op, i) != Role::value) continue;
    if (inputs[i].scalar) {
      scalars = std::max(scalars, category_of(*inputs[i].scalar));
    } else {
      promoted = promote(promoted, inputs[i].view.dtype);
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
      return require_numeric(requested.value_or(promote(promoted, DType::i64)));
  }
  return promoted;
}

void check_scalars(const OpInfo& op, const Inputs& inputs, const Signature& signature) {
  if (op.family == Family::arange) {
    check_range_fits(inputs, signature.result_shape[0], signature.result_dtype);
    return;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].scalar && role_of(op, i) != Role::condition) {
      require_fit(*inputs[i].scalar, signature.operand_dtype);
    }
  }
}

void check_device(const OpInfo& op, const Inputs& inputs, const Signature& signature,
                  const DeviceInfo& device) {
  const DType operand = signature.operand_dtype;
  bool only_moves = op.type_rule == TypeRule::moved || op.type_rule == TypeRule::requested;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].scalar || role_of(op, i) == Role::index) continue;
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

Signature infer(Op op, const Inputs& inputs, const Attributes& attributes,
                const DeviceInfo& device) {
  const OpInfo& row = info(op);
  check_inputs(row, inputs);
  attributes.check_keys(row.attributes);

  const auto requested = attributes.dtype();
  check_quantized(row, inputs, requested);
  if (!attributes.flag(AttributeKey::check_indices, true) && inputs[1].view.dtype != DType::i32) {
    fail(ErrorKind::invalid, "unchecked indices must be i32, not ", inputs[1].view.dtype);
  }
  const DType operand =
      operand_dtype(row.type_rule, promoted_dtype(row, inputs, device), requested);
  Signature signature{operand, requested.value_or(operand), result_shape(row, inputs, attributes)};
  if (row.type_rule == TypeRule::compared) signature.result_dtype = DType::boolean;
  if (row.type_rule == TypeRule::ranked) signature.result_dtype = DType::i64;
  byte_count(signature.result_dtype, signature.result_shape);
  if (is_quantized(operand)) require_spare_axis(signature.result_shape);

  check_scalars(row, inputs, signature);
  check_device(row, inputs, signature, device);
  return signature;
}

void check_output(Op op, const Signature& signature, const View& output) {
  const bool shape_fits =
      info(op).family == Family::elementwise
          ? broadcast_shapes(signature.result_shape, output.shape) == output.shape
          : signature.result_shape == output.shape;
  if (!shape_fits || signature.result_dtype != output.dtype) {
    fail(ErrorKind::invalid, "the result is ", signature.result_dtype, signature.result_shape,
         " but the output is ", output.dtype, output.shape);
  }
  if (may_overlap_itself(output)) {
    fail(ErrorKind::invalid, "the output overlaps itself: shape ", output.shape, ", strides ",
         output.strides);
  }
}

}  // namespace gpud::core
