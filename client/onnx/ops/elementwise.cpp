#include <cmath>

#include "ops/objections.hpp"
#include "translation.hpp"

namespace gpud::onnx {
namespace {

auto same_as(const char* op) {
  return [op](const Call& call) { return compute(op, call.inputs()); };
}

auto folded_by(const char* op) {
  return [op](const Call& call) {
    Value total = call[0];
    for (const Value& input : call.inputs(1)) total = compute(op, {total, input});
    return total;
  };
}

/// Where C's division of integers gives one more than floor_divide does.
Value rounds_up(const Value& a, const Value& b) {
  return (compute("remainder", {a, b}) != 0) & ((a < 0) != (b < 0));
}

Value quotient(const Call& call) {
  const Value& a = call[0];
  const Value& b = call[1];
  if (is_float(a.dtype())) return a / b;
  return compute("floor_divide", {a, b}) + rounds_up(a, b).as(a.dtype());
}

Value modulus(const Call& call) {
  const Value& a = call[0];
  const Value& b = call[1];
  if (call.integer("fmod", 0) == 0) return compute("remainder", {a, b});
  if (!is_float(a.dtype()))
    return compute("remainder", {a, b}) - where(rounds_up(a, b), b, b.like(0));
  return compute("copysign", {compute("remainder", {compute("abs", {a}), compute("abs", {b})}), a});
}

Value power(const Call& call) {
  const Value& base = call[0];
  const Value& exponent = call[1];
  if (exponent.is_fixed() && exponent.rank() == 0 && exponent.known()->values<double>()[0] == 2)
    return base * base;
  if (!is_float(base.dtype())) return compute("pow", {base, exponent.as(base.dtype())});
  return compute("pow", {base.widened(), exponent.widened()});
}

const char* has_float_exponent_of_integers(const Model& model, const Node& node) {
  return is_float(model.values[node.inputs.at(1)].dtype.value()) ? takes_integers(model, node)
                                                                 : nullptr;
}

Value average(const Call& call) {
  Value total = call[0].widened();
  for (const Value& input : call.inputs(1)) total = total + input.widened();
  return total / static_cast<double>(call.node().inputs.size());
}

Value clipped(const Call& call) {
  Value x = call[0];
  if (call.has("min")) x = compute("maximum", {x, x.like(call.real("min", 0))});
  if (call.has(1)) x = compute("maximum", {x, call[1].reshaped({})});
  if (call.has("max")) x = compute("minimum", {x, x.like(call.real("max", 0))});
  return call.has(2) ? compute("minimum", {x, call[2].reshaped({})}) : x;
}

Value is_infinite(const Call& call) {
  const Value x = call[0].widened();
  const auto matches = [&](const char* attribute, double infinity) {
    return x == (call.integer(attribute, 1) != 0 ? infinity : NAN);
  };
  return matches("detect_positive", INFINITY) | matches("detect_negative", -INFINITY);
}

Value shrunk(const Call& call) {
  const Value x = call[0].widened();
  const double threshold = call.real("lambd", 0.5);
  const double bias = call.real("bias", 0);
  return where(x < -threshold, x + bias, where(x > threshold, x - bias, x.like(0)));
}

const char* drops_anything(const Model& model, const Node& node) {
  if (!node.has_input(2)) return nullptr;
  const Known* is_training = model.values[node.inputs[2]].constant.get();
  return is_training != nullptr && is_training->values<int64_t>() == Shape{0}
             ? nullptr
             : "it may be training";
}

Values undropped(const Call& call) {
  if (!call.node().has_output(1)) return {call[0]};
  return {call[0], call[0].like(1).as(call.output_dtype(1)).broadcast(call[0].shape())};
}

auto with_slope(const char* op, const char* name, double usual) {
  return
      [=](const Call& call) { return compute(op, {call[0]}, {{name, call.real("alpha", usual)}}); };
}

Translations activations() {
  return {
      {"Elu", "alpha", with_slope("elu", "alpha", 1)},
      {"Celu", "alpha", with_slope("celu", "alpha", 1)},
      {"LeakyRelu", "alpha", with_slope("leaky_relu", "negative_slope", 0.01)},
      {"Selu", "alpha gamma",
       [](const Call& call) {
         return compute("elu", {call[0].widened()}, {{"alpha", call.real("alpha", 1.67326319)}}) *
                call.real("gamma", 1.05070102);
       }},
      {"PRelu", "",
       [](const Call& call) { return where(call[0] < 0, call[0] * call[1], call[0]); }},
      {"ThresholdedRelu", "alpha",
       [](const Call& call) {
         return where(call[0].widened() > call.real("alpha", 1), call[0], call[0].like(0));
       }},
      {"HardSigmoid", "alpha beta",
       [](const Call& call) {
         return clip(call[0].widened() * call.real("alpha", 0.2) + call.real("beta", 0.5), 0, 1);
       }},
      {"Gelu", "approximate=none|tanh",
       [](const Call& call) {
         return compute(call.text("approximate", "none") == "tanh" ? "gelu_tanh" : "gelu",
                        {call[0]});
       }},
      {"Swish", "alpha",
       [](const Call& call) {
         return call[0] * compute("sigmoid", {call[0].widened() * call.real("alpha", 1)});
       }},
      {"Shrink", "lambd bias", shrunk, takes_integers}};
}

}  // namespace

Translations elementwise_ops() {
  const auto first = [](const Call& call) { return call[0]; };
  Translations all{{"Identity", "", first},
                   // The attributes but `to` are for floats of 8 bits.
                   {"Cast", "to saturate round_mode", first},
                   {"CastLike", "saturate round_mode", first},
                   {"Dropout", "ratio seed", undropped, drops_anything},
                   {"Div", "", quotient},
                   {"Mod", "fmod", modulus},
                   {"Pow", "", power, has_float_exponent_of_integers},
                   {"Clip", "min max", clipped},
                   {"IsInf", "detect_positive detect_negative", is_infinite},
                   {"Sum", "", folded_by("add")},
                   {"Min", "", folded_by("minimum")},
                   {"Max", "", folded_by("maximum")},
                   {"Mean", "", average},
                   {"BitShift", "direction=LEFT|RIGHT", [](const Call& call) {
                      return same_as(call.text("direction", "") == "LEFT"
                                         ? "bitwise_left_shift"
                                         : "bitwise_right_shift")(call);
                    }}};
  for (const auto& [theirs, ours] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Abs", "abs"},
           {"Acos", "acos"},
           {"Acosh", "acosh"},
           {"Add", "add"},
           {"And", "logical_and"},
           {"Asin", "asin"},
           {"Asinh", "asinh"},
           {"Atan", "atan"},
           {"Atanh", "atanh"},
           {"BitwiseAnd", "bitwise_and"},
           {"BitwiseNot", "bitwise_invert"},
           {"BitwiseOr", "bitwise_or"},
           {"BitwiseXor", "bitwise_xor"},
           {"Ceil", "ceil"},
           {"Cos", "cos"},
           {"Cosh", "cosh"},
           {"Equal", "equal"},
           {"Erf", "erf"},
           {"Exp", "exp"},
           {"Floor", "floor"},
           {"Greater", "greater"},
           {"GreaterOrEqual", "greater_equal"},
           {"HardSwish", "hardswish"},
           {"IsNaN", "isnan"},
           {"Less", "less"},
           {"LessOrEqual", "less_equal"},
           {"Log", "log"},
           {"Mish", "mish"},
           {"Mul", "multiply"},
           {"Neg", "negative"},
           {"Not", "logical_not"},
           {"Or", "logical_or"},
           {"Reciprocal", "reciprocal"},
           {"Relu", "relu"},
           {"Round", "round"},
           {"Sigmoid", "sigmoid"},
           {"Sign", "sign"},
           {"Sin", "sin"},
           {"Sinh", "sinh"},
           {"Softplus", "softplus"},
           {"Softsign", "softsign"},
           {"Sqrt", "sqrt"},
           {"Sub", "subtract"},
           {"Tan", "tan"},
           {"Tanh", "tanh"},
           {"Where", "where"},
           {"Xor", "logical_xor"}}) {
    all.emplace_back(theirs, "", same_as(ours));
  }
  for (const Translation& activation : activations()) all.push_back(activation);
  return all;
}

}  // namespace gpud::onnx
