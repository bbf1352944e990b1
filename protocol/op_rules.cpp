#include "protocol/op_rules.hpp"

#include <cmath>

#include "protocol/view_transforms.hpp"

namespace gpud::core {
namespace {

void check_attribute_keys(const OpInfo& op, const Attributes& attributes) {
  using Key = AttributeKey;
  if (op.type_rule == TypeRule::widened) {
    attributes.check_keys({Key::axis, Key::keepdims, Key::dtype});
  } else if (op.family == Family::reduction) {
    attributes.check_keys({Key::axis, Key::keepdims});
  } else if (op.family == Family::matmul || op.type_rule == TypeRule::requested) {
    attributes.check_keys({Key::dtype});
  } else {
    attributes.check_keys({});
  }
}

DType require_numeric(DType dtype) {
  if (dtype == DType::boolean) {
    fail(ErrorKind::invalid, "is not defined for bool; convert to a numeric dtype first");
  }
  return dtype;
}

DType operand_dtype(TypeRule rule, const std::vector<View>& inputs,
                    std::optional<DType> requested) {
  DType promoted = inputs.front().dtype;
  for (const View& input : inputs) promoted = promote(promoted, input.dtype);
  switch (rule) {
    case TypeRule::unchanged:
    case TypeRule::compared:
      break;
    case TypeRule::floating:
    case TypeRule::transcendental:
      return info(promoted).category == Category::floating ? promoted : DType::f32;
    case TypeRule::logical:
      return DType::boolean;
    case TypeRule::selected:
      return promote(inputs[1].dtype, inputs[2].dtype);
    case TypeRule::requested:
      if (!requested) fail(ErrorKind::invalid, "needs a 'dtype' attribute");
      return *requested;
    case TypeRule::numeric:
      return require_numeric(promoted);
    case TypeRule::widened:
      return require_numeric(requested.value_or(promote(promoted, DType::i64)));
  }
  return promoted;
}

Dims elementwise_shape(const std::vector<View>& inputs) {
  Dims shape;
  for (const View& input : inputs) {
    const auto joined = broadcast_shapes(shape, input.shape);
    if (!joined)
      fail(ErrorKind::invalid, "shapes ", shape, " and ", input.shape, " do not broadcast");
    shape = *joined;
  }
  return shape;
}

Dims reduction_shape(const OpInfo& op, const Dims& input, const Attributes& attributes) {
  const unsigned reduced = attributes.axis_mask(input.size());
  const bool keepdims = attributes.keepdims();
  Dims shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const bool is_reduced = (reduced >> axis & 1U) != 0;
    if (is_reduced && input[axis] == 0 && std::isinf(op.identity)) {
      fail(ErrorKind::invalid, "is not defined over an empty axis of shape ", input);
    }
    if (!is_reduced || keepdims) shape.push_back(is_reduced ? 1 : input[axis]);
  }
  return shape;
}

Dims matmul_shape(const Dims& a, const Dims& b) {
  const auto refuse = [&](const auto&... why) {
    fail(ErrorKind::invalid, "cannot multiply shapes ", a, " and ", b, ": ", why...);
  };
  if (a.empty() || b.empty()) refuse("each needs at least one dimension");
  const int64_t b_rows = b[b.size() - std::min<size_t>(b.size(), 2)];
  if (a.back() != b_rows) refuse("the inner extents ", a.back(), " and ", b_rows, " differ");
  const auto batch = broadcast_shapes(a.without_last(2), b.without_last(2));
  if (!batch) refuse("the batch dimensions do not broadcast");

  Dims shape = batch.value_or(Dims{});
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

Dims result_shape(const OpInfo& op, const std::vector<View>& inputs, const Attributes& attributes) {
  switch (op.family) {
    case Family::elementwise:
      return elementwise_shape(inputs);
    case Family::reduction:
      return reduction_shape(op, inputs[0].shape, attributes);
    case Family::matmul:
      return matmul_shape(inputs[0].shape, inputs[1].shape);
  }
  fail(ErrorKind::internal, "an op family has no shape rule");
}

}  // namespace

Signature infer(Op op, const std::vector<View>& inputs, const Attributes& attributes,
                const DeviceInfo& device) {
  const OpInfo& row = info(op);
  if (inputs.size() != row.arity) {
    fail(ErrorKind::invalid, "takes ", row.arity, row.arity == 1 ? " input" : " inputs", ", not ",
         inputs.size());
  }
  check_attribute_keys(row, attributes);

  const auto requested = attributes.dtype();
  const DType operand = operand_dtype(row.type_rule, inputs, requested);
  const DType result = row.type_rule == TypeRule::compared ? DType::boolean : operand;
  const Signature signature{operand, requested.value_or(result),
                            result_shape(row, inputs, attributes)};
  byte_count(signature.result_dtype, signature.result_shape);

  const auto require = op == Op::copy ? require_storage : require_arithmetic;
  for (const View& input : inputs) require(device, input.dtype);
  require(device, signature.operand_dtype);
  require(device, signature.result_dtype);
  if ((row.type_rule == TypeRule::transcendental || op == Op::pow) && operand == DType::f64 &&
      device.lacks_f64_transcendentals) {
    fail(ErrorKind::unsupported, device.id,
         " has no transcendental functions in f64; convert to f32");
  }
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
