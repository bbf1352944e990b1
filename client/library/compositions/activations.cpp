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
  const Value& x = given[0];
  return apply(Op::clip, {(x + 3) / 6, x.number(0.0), x.number(1.0)});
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

}  // namespace

std::vector<Composition> activation_compositions() {
  return {
      {"softplus", 1, "", of_floats<softplus>},
      {"mish", 1, "", of_floats<mish>},
      {"hardsigmoid", 1, "", of_floats<hard_sigmoid>},
      {"hardswish", 1, "", of_floats<hard_swish>},
      {"elu", 1, "alpha", of_floats<elu>},
      {"leaky_relu", 1, "negative_slope", of_floats<leaky_relu>},
  };
}

}  // namespace gpud::core::client
