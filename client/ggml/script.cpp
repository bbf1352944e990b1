#include "script.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

namespace gpud::ggml {
namespace {

using Kind = Instruction::Kind;

/// What is worth sharing is asked for again soon, or in every layer.
constexpr size_t most_shared = 16;

Instruction application(Kind kind, std::string op, const std::vector<Value>& inputs,
                        std::vector<Attribute> attributes) {
  Instruction instruction{kind, {}, {}, {}, std::move(op), std::move(attributes)};
  instruction.inputs.reserve(inputs.size() + 1);
  for (const Value& input : inputs) instruction.inputs.push_back(input.position);
  return instruction;
}

Tensor viewed(const Tensor& tensor, Kind kind, const Shape& numbers) {
  if (kind == Kind::reshape) return tensor.reshape(numbers);
  if (kind == Kind::permute) return tensor.permute(numbers);
  if (kind == Kind::slice) return tensor.slice(numbers[0], numbers[1], numbers[2], numbers[3]);
  return kind == Kind::expand ? tensor.expand_dims(numbers[0]) : tensor.squeeze(numbers[0]);
}

}  // namespace

bool Place::operator==(const Place& other) const {
  return std::tie(memory, dtype, offset, shape, strides) ==
         std::tie(other.memory, other.dtype, other.offset, other.shape, other.strides);
}

bool Instruction::operator==(const Instruction& other) const {
  const auto are_same = [](const Attribute& a, const Attribute& b) {
    return std::tie(a.name, a.values, a.real) == std::tie(b.name, b.values, b.real);
  };
  return std::tie(kind, inputs, numbers, reals, op) ==
             std::tie(other.kind, other.inputs, other.numbers, other.reals, other.op) &&
         std::equal(attributes.begin(), attributes.end(), other.attributes.begin(),
                    other.attributes.end(), are_same);
}

Value Value::view(Kind kind, Shape numbers) const {
  return script->add({kind, {position}, std::move(numbers)}, dtype, is_computed);
}

Value Value::as(DType wanted) const {
  if (wanted == dtype) return *this;
  Instruction conversion = application(Kind::apply, is_quantized(dtype) ? "dequantize" : "astype",
                                       {*this}, {{"dtype", wanted}});
  return is_computed ? script->add_once(std::move(conversion), wanted)
                     : script->add(std::move(conversion), wanted, true);
}

Value Value::scalar(float number) const {
  return script->add({Kind::scalar, {}, {}, {number}}, DType::f32, true);
}

Value call(std::string op, const std::vector<Value>& inputs, std::vector<Attribute> attributes) {
  DType dtype = inputs[0].dtype;
  for (const Attribute& attribute : attributes) {
    if (attribute.name == "dtype") dtype = static_cast<DType>(attribute.values[0]);
  }
  return inputs[0].script->add(
      application(Kind::apply, std::move(op), inputs, std::move(attributes)), dtype, true);
}

void call_into(const Value& output, std::string op, const std::vector<Value>& inputs,
               std::vector<Attribute> attributes) {
  Instruction instruction =
      application(Kind::apply_into, std::move(op), inputs, std::move(attributes));
  instruction.inputs.push_back(output.position);
  output.script->add(std::move(instruction), output.dtype, false);
}

Value Script::place(Place where) {
  const DType dtype = places.emplace_back(std::move(where)).dtype;
  return add({Kind::place, {}, {static_cast<int64_t>(places.size() - 1)}}, dtype, false);
}

Value Script::table(std::vector<float> values) {
  return add_once({Kind::table, {}, {}, std::move(values)}, DType::f32);
}

Value Script::add(Instruction instruction, DType dtype, bool is_computed) {
  instructions.push_back(std::move(instruction));
  return {this, static_cast<uint32_t>(instructions.size() - 1), dtype, is_computed};
}

Value Script::add_once(Instruction instruction, DType dtype) {
  const auto found = std::find_if(shared_.begin(), shared_.end(), [&](uint32_t position) {
    return instructions[position] == instruction;
  });
  if (found != shared_.end()) {
    std::rotate(found, found + 1, shared_.end());
    return {this, shared_.back(), dtype, true};
  }
  if (shared_.size() == most_shared) shared_.erase(shared_.begin());
  shared_.push_back(static_cast<uint32_t>(instructions.size()));
  return add(std::move(instruction), dtype, true);
}

void Script::run(const Session& session, const std::vector<Tensor>& tensors) const {
  const auto make_input = [&](const Instruction& input) {
    if (input.kind == Kind::place) return tensors[static_cast<size_t>(input.numbers[0])];
    if (input.kind == Kind::scalar) return session.scalar(input.reals[0]);
    return session.upload({static_cast<int64_t>(input.reals.size())}, input.reals);
  };
  execute(make_input, true);
}

void Script::rehearse(const Session& session, const Tensor& any) const {
  const auto make_input = [&](const Instruction& input) {
    if (input.kind == Kind::scalar) return session.scalar(input.reals[0]);
    if (input.kind == Kind::table)
      return any.as_strided(DType::f32, 0, {static_cast<int64_t>(input.reals.size())}, {0});
    const Place& place = places[static_cast<size_t>(input.numbers[0])];
    return any.as_strided(place.dtype, 0, place.shape, Shape(place.shape.size()));
  };
  detail::check(gpud_record_begin(session.get(), nullptr, 0, nullptr));
  const std::shared_ptr<gpud_session> recording(
      session.get(), [](gpud_session* dropped) { gpud_record_end(dropped, nullptr); });
  execute(make_input, false);
}

void Script::execute(const std::function<Tensor(const Instruction&)>& make_input,
                     bool writes) const {
  std::vector<size_t> last_uses(instructions.size());
  for (size_t position = 0; position < instructions.size(); ++position) {
    for (const uint32_t input : instructions[position].inputs) last_uses[input] = position;
  }
  std::vector<std::optional<Tensor>> results(instructions.size());
  for (size_t position = 0; position < instructions.size(); ++position) {
    const Instruction& step = instructions[position];
    std::vector<Tensor> inputs;
    inputs.reserve(step.inputs.size());
    for (const uint32_t input : step.inputs) inputs.push_back(results[input].value());
    if (inputs.empty()) {
      results[position] = make_input(step);
    } else if (step.kind == Kind::apply) {
      results[position] = gpud::apply(step.op, inputs, step.attributes);
    } else if (step.kind != Kind::apply_into) {
      results[position] = viewed(inputs[0], step.kind, step.numbers);
    } else if (writes) {
      apply_into(inputs.back(), step.op, {inputs.begin(), inputs.end() - 1}, step.attributes);
    } else {
      infer(step.op, {inputs.begin(), inputs.end() - 1}, step.attributes);
    }
    for (const uint32_t input : step.inputs) {
      if (last_uses[input] == position) results[input].reset();
    }
  }
}

}  // namespace gpud::ggml
