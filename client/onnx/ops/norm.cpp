#include "translation.hpp"

namespace gpud::onnx {
namespace {

Attribute epsilon_of(const Call& call) {
  return {"eps", call.real("epsilon", 1e-5)};
}

/// Its own, and all after that.
Shape normalised_axes(const Call& call) {
  Shape axes;
  for (size_t axis = resolve_axis(call.integer("axis", -1), call[0].rank()); axis < call[0].rank();
       ++axis)
    axes.push_back(static_cast<int64_t>(axis));
  return axes;
}

Values layer_norm(const Call& call) {
  const Shape axes = normalised_axes(call);
  Values inputs{call[0], call[1]};
  if (call.has(2)) inputs.push_back(call[2]);
  const Value result = compute("layer_norm", inputs, {{"axis", axes}, epsilon_of(call)});
  if (call.node().outputs.size() == 1) return {result};
  const Value x = call[0].widened();
  return {result, reduce("mean", x, axes),
          compute("rsqrt", {reduce("var", x, axes) + epsilon_of(call).real})};
}

/// Before opset 21, the scales and biases are one for each group.
Value group_norm(const Call& call) {
  const int64_t groups = call.integer("num_groups", 1);
  const auto for_channels = [&](const Value& x) {
    if (call.version() >= 21 || groups <= 0) return x;
    return x.expanded(1).broadcast({groups, call[0].extent(1) / groups}).flattened();
  };
  return compute("group_norm", {call[0], for_channels(call[1]), for_channels(call[2])},
                 {{"groups", groups}, epsilon_of(call)});
}

Value batch_norm(const Call& call) {
  const Value x = call[0].padded_to(2);
  return compute("batch_norm", {x, call[3], call[4], call[1], call[2]}, {epsilon_of(call)})
      .reshaped(call[0].shape());
}

const char* gives_statistics(const Model& /*model*/, const Node& node) {
  return node.outputs.size() > 1 ? "it is training" : nullptr;
}

Value unit_length(const Call& call) {
  const Value x = call[0].widened();
  const Shape axis{call.integer("axis", -1)};
  const Value length = call.integer("p", 2) == 1 ? reduce("sum", compute("abs", {x}), axis)
                                                 : compute("sqrt", {reduce("sum", x * x, axis)});
  return where(length == 0, x.like(0), x / length);
}

Value local_response(const Call& call) {
  const int64_t size = call.integer("size", 1);
  if (size <= 0 || size > INT16_MAX) refuse("its size is " + std::to_string(size));
  const Value x = call[0].widened().with_axis_moved(1, -1);
  const Value squares = pad(x * x, {(size - 1) / 2}, {size / 2}, x.like(0));
  Value total = squares.part(-1, 0, x.extent(-1));
  for (int64_t first = 1; first < size; ++first)
    total = total + squares.part(-1, first, x.extent(-1));
  const Value base =
      total * (call.real("alpha", 1e-4) / static_cast<double>(size)) + call.real("bias", 1);
  return (x / compute("pow", {base, base.like(call.real("beta", 0.75))})).with_axis_moved(-1, 1);
}

Value standardised(const Call& call) {
  const Value x = call[0].widened();
  const Shape axes = call.integers("axes", {0, 2, 3});
  return (x - reduce("mean", x, axes)) / (compute("sqrt", {reduce("var", x, axes)}) + 1e-9);
}

}  // namespace

Translations norm_ops() {
  return {{"LayerNormalization", "axis epsilon stash_type=1", layer_norm},
          {"RMSNormalization", "axis epsilon stash_type=1",
           [](const Call& call) {
             return compute("rms_norm", call.inputs(),
                            {{"axis", normalised_axes(call)}, epsilon_of(call)});
           }},
          {"GroupNormalization", "epsilon num_groups stash_type=1", group_norm},
          {"InstanceNormalization", "epsilon",
           [](const Call& call) {
             return compute("instance_norm", call.inputs(), {epsilon_of(call)});
           }},
          {"BatchNormalization", "epsilon momentum spatial=1 training_mode=0", batch_norm,
           gives_statistics},
          {"LpNormalization", "axis p=1|2", unit_length},
          {"LRN", "alpha beta bias size", local_response},
          {"MeanVarianceNormalization", "axes", standardised}};
}

}  // namespace gpud::onnx
