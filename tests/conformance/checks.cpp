#include "conformance/checks.hpp"

#include <cmath>

namespace gpud::test {

std::string difference_with_signs(const Array& actual, const Expected& expected) {
  std::string found = difference(actual, expected);
  for (size_t i = 0; found == "none" && is_float(actual.dtype) && i < actual.values.size(); ++i) {
    const Real value = actual.values[i];
    const Real goal = expected.array.values[i];
    if (goal == 0 && value == 0 && std::signbit(value) != std::signbit(goal))
      found = core::text("element ", i, " is ", value, ", not ", goal);
  }
  return found;
}

std::vector<Tensor> place_inputs(Rig& rig, const Call& call, Layout layout) {
  std::vector<Tensor> tensors;
  for (const Array& input : call.inputs) {
    const bool has_one_layout = input.is_scalar || is_quantized(input.dtype);
    tensors.push_back(has_one_layout ? rig.upload(input) : rig.place(input, layout).tensor());
  }
  return tensors;
}

Tensor run_call(Rig& rig, const Call& call) {
  return gpud::apply(call.op, place_inputs(rig, call), call.attributes);
}

void check_call(Rig& rig, const Call& call) {
  INFO(describe(call));
  CHECK_MATCHES(download(run_call(rig, call)), result_of(call));
}

void check_call(Rig& rig, const Call& call, Layout layout) {
  INFO(describe(call) << " in layout " << static_cast<int>(layout));
  const Expected expected = result_of(call);
  const Placed output = rig.place_output(expected, layout);
  apply_into(output.tensor(), call.op, place_inputs(rig, call, layout), call.attributes);
  CHECK_MATCHES(output.download(), expected);
}

void check_over_input(Rig& rig, const Call& call, size_t input) {
  INFO(describe(call) << " over input " << input);
  const Expected expected = result_of(call);
  const Array& shared = call.inputs[input];
  const auto most = std::ssize(shared.values) + std::ssize(expected.array.values);
  const Tensor memory = rig.session.zeros(DType::i64, {most});
  const auto view_for = [&](const Array& array) {
    return memory.as_strided(array.dtype, 0, {count_of(array.shape)}, {1}).reshape(array.shape);
  };

  std::vector<Tensor> inputs = place_inputs(rig, call);
  std::vector<char> bytes(shared.values.size() * size_of(shared.dtype));
  inputs[input].read(bytes.data(), bytes.size());
  inputs[input] = view_for(shared);
  inputs[input].write(bytes.data(), bytes.size());
  apply_into(view_for(expected.array), call.op, inputs, call.attributes);
  CHECK_MATCHES(download(view_for(expected.array)), expected);
}

void check_refused(Rig& rig, const Call& call, const std::string& part) {
  const std::string error = error_of([&] { run_call(rig, call); });
  INFO(describe(call) << " gave " << error);
  CHECK((is_error(error, "invalid", call.op + ": ") && is_error(error, "invalid", part)));
}

}  // namespace gpud::test
