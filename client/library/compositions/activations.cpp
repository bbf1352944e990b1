// Activations, as in torch.nn.functional.

#include "client/library/compositions/compositions.hpp"

namespace gpud::core::client {
namespace {

// In this form, no exponential overflows.
Value softplus(const Arguments& given) {
  const Value decayed = apply(Op::exp, {apply(Op::abs, {given[0]}) * -1});
  return apply(Op::relu, {given[0]}) + apply(Op::log1p, {decayed});
}

Value mish(const Arguments& given) {
  return given[0] * apply(Op::tanh, {softplus(given)});
}

Value hard_sigmoid(const Arguments& given) {
  return clipped((given[0] + 3) / 6, 0, 1);
}

Value hard_swish(const Arguments& given) {
  return given[0] * hard_sigmoid(given);
}

Value elu(const Arguments& given) {
  const Value& x = given[0];
  return where(x > 0, x, apply(Op::expm1, {x}) * given.attributes.real(AttributeKey::alpha, 1));
}

Value leaky_relu(const Arguments& given) {
  const Value& x = given[0];
  return where(x > 0, x, x * given.attributes.real(AttributeKey::negative_slope, 0.01));
}

Value selu(const Arguments& given) {
  const Value& x = given[0];
  return where(x > 0, x, apply(Op::expm1, {x}) * 1.6732632423543772) * 1.0507009873554805;
}

Value celu(const Arguments& given) {
  const Value& x = given[0];
  const double alpha = given.attributes.real(AttributeKey::alpha, 1);
  if (alpha == 0) fail(ErrorKind::invalid, "'alpha' cannot be 0");
  return where(x > 0, x, apply(Op::expm1, {x / alpha}) * alpha);
}

Value relu6(const Arguments& given) {
  return apply(Op::minimum, {apply(Op::relu, {given[0]}), given[0].number(int64_t{6})});
}

Value softsign(const Arguments& given) {
  return given[0] / (apply(Op::abs, {given[0]}) + 1);
}

Value log_sigmoid(const Arguments& given) {
  return softplus({{given[0] * -1}}) * -1;
}

Value prelu(const Arguments& given) {
  const Value& x = given[0];
  const bool is_by_channel = given[1].rank() == 1 && x.rank() > 2;
  if (given[1].rank() > 1 || (given[1].rank() == 1 && given[1].extent(0) != 1 &&
                              (x.rank() < 2 || given[1].extent(0) != x.extent(1)))) {
    fail(ErrorKind::invalid, "needs one slope or one for each channel, not shape ",
         given[1].shape());
  }
  return where(x > 0, x, x * (is_by_channel ? given[1].as_column(x.rank() - 2) : given[1]));
}

Value gated(const Arguments& given) {
  const Value& x = given[0];
  const size_t axis = given.attributes.axis(x.rank(), -1);
  const int64_t length = x.extent(axis);
  if (length % 2 != 0) fail(ErrorKind::invalid, "cannot halve an axis of ", length);
  return x.sliced(axis, 0, length / 2) * apply(Op::sigmoid, {x.sliced(axis, length / 2)});
}

}  // namespace

std::vector<Composition> activation_compositions() {
  return {
      {"softplus", 1, "", of_floats<softplus>},
      {"mish", 1, "", of_floats<mish>},
      {"hardsigmoid", 1, "", of_floats<hard_sigmoid>},
      {"hardswish", 1, "", of_floats<hard_swish>},
      {"elu", 1, "alpha", of_floats<elu>},
      {"leaky_relu", 1, "negative_slope", of_floats<leaky_relu>},
      {"selu", 1, "", of_floats<selu>},
      {"celu", 1, "alpha", of_floats<celu>},
      {"relu6", 1, "", relu6},
      {"softsign", 1, "", of_floats<softsign>},
      {"logsigmoid", 1, "", of_floats<log_sigmoid>},
      {"prelu", 2, "", of_floats<prelu>},
      {"glu", 1, "axis", of_floats<gated>},
  };
}

}  // namespace gpud::core::client
