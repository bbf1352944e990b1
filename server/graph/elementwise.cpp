#include "server/graph/elementwise.hpp"

#include "kernels/tasks/code_size.hpp"

namespace gpud::core::server {
namespace {

using StepKind = Step::Kind;

bool has_operand(const Step& step) {
  return step.kind == StepKind::load || step.kind == StepKind::count ||
         step.kind == StepKind::store;
}

template <class Item>
uint8_t slot_of_new(std::vector<Item>& items, Item item) {
  items.push_back(std::move(item));
  return static_cast<uint8_t>(items.size() - 1);
}

}  // namespace

Elementwise Elementwise::loading(const Operand& operand) {
  Elementwise work;
  work.load(operand);
  return work;
}

Elementwise Elementwise::storing_result(const Operand& output, DType result_dtype) {
  Elementwise work;
  Value value = work.result(result_dtype);
  if (output.dtype() != result_dtype) value = work.apply(Op::astype, output.dtype(), {value});
  work.store(output, value);
  return work;
}

Elementwise::Value Elementwise::load(const Operand& operand) {
  const StepKind kind = operand.storage == no_storage ? StepKind::count : StepKind::load;
  for (size_t at = 0; at < steps.size(); ++at) {
    if (steps[at].kind != kind) continue;
    const Operand& known = operands[steps[at].slot];
    if (known.storage == operand.storage && are_identical(known.view, operand.view))
      return static_cast<Value>(at);
  }
  return add({kind, operand.dtype(), slot_of_new(operands, operand)});
}

// Equal constants stay apart, or a kernel would depend on their values.
Elementwise::Value Elementwise::constant(DType dtype, Term bits) {
  return add({StepKind::constant, dtype, slot_of_new(constants, bits)});
}

Elementwise::Value Elementwise::result(DType dtype) {
  return add({StepKind::result, dtype});
}

Elementwise::Value Elementwise::position(DType dtype) {
  return add({StepKind::position, dtype});
}

Elementwise::Value Elementwise::apply(Op op, DType dtype,
                                      const std::array<Value, max_elementwise_arity>& arguments) {
  const Step step{StepKind::apply, dtype, 0, op, arguments};
  const auto twin = std::find(steps.begin() + std::ranges::max(arguments), steps.end(), step);
  return twin != steps.end() ? static_cast<Value>(twin - steps.begin()) : add(step);
}

void Elementwise::store(const Operand& operand, Value value) {
  // The earlier step stays, with nothing to store to, until prune().
  if (const Step* earlier = store_to(operand)) operands[earlier->slot].storage = no_storage;
  add({StepKind::store, operand.dtype(), slot_of_new(operands, operand), {}, {value}});
}

Elementwise::Value Elementwise::copy(const Elementwise& other, const Step& step,
                                     const std::vector<Value>& values) {
  std::array<Value, max_elementwise_arity> arguments{};
  for (size_t i = 0; i < arity_of(step); ++i) arguments.at(i) = values[step.arguments.at(i)];
  switch (step.kind) {
    case StepKind::load:
    case StepKind::count:
      return load(other.operands[step.slot]);
    case StepKind::constant:
      return constant(step.dtype, other.constants[step.slot]);
    case StepKind::result:
      return result(step.dtype);
    case StepKind::position:
      return position(step.dtype);
    case StepKind::apply:
      return apply(step.op, step.dtype, arguments);
    case StepKind::store:
      store(other.operands[step.slot], arguments[0]);
  }
  return arguments[0];
}

const Step* Elementwise::store_to(const Operand& operand) const {
  for (const Step& step : steps) {
    if (step.kind == StepKind::store && operands[step.slot].coincides_with(operand)) return &step;
  }
  return nullptr;
}

void Elementwise::prune(const std::function<bool(const Operand&)>& is_kept) {
  if (empty()) return;
  std::array<bool, UINT8_MAX + 1> is_needed{};
  is_needed.at(steps.size() - 1) = count(StepKind::store) == 0;
  for (size_t at = steps.size(); at-- > 0;) {
    const Step& step = steps[at];
    if (step.kind == StepKind::store)
      is_needed[at] = operands[step.slot].storage != no_storage && is_kept(operands[step.slot]);
    for (size_t i = 0; is_needed[at] && i < arity_of(step); ++i)
      is_needed[step.arguments.at(i)] = true;
  }

  // Slots rise with their steps, so each list closes up in place.
  std::array<Value, UINT8_MAX + 1> moved{};
  uint8_t step_count = 0;
  uint8_t operand_count = 0;
  uint8_t constant_count = 0;
  for (size_t at = 0; at < steps.size(); ++at) {
    if (!is_needed[at]) continue;
    Step step = steps[at];
    for (size_t i = 0; i < arity_of(step); ++i) step.arguments.at(i) = moved[step.arguments.at(i)];
    if (has_operand(step)) {
      operands[operand_count] = operands[step.slot];
      step.slot = operand_count++;
    } else if (step.kind == StepKind::constant) {
      constants[constant_count] = constants[step.slot];
      step.slot = constant_count++;
    }
    moved[at] = step_count;
    steps[step_count++] = step;
  }
  steps.resize(step_count);
  operands.resize(operand_count);
  constants.resize(constant_count);
}

size_t Elementwise::count(Step::Kind kind) const {
  return std::ranges::count(steps, kind, &Step::kind);
}

bool Elementwise::folds() const {
  return has_folds(steps);
}

size_t Elementwise::code() const {
  return code_size(steps);
}

Elementwise::Value Elementwise::add(const Step& step) {
  if (steps.size() > UINT8_MAX) fail(ErrorKind::internal, "a formula has too many steps");
  return slot_of_new(steps, step);
}

void add_identity(const Elementwise& work, Words& words) {
  words.push_back(std::ssize(work.steps));
  for (const Step& step : work.steps) {
    const auto [a, b, c] = step.arguments;
    words.push_back(static_cast<int64_t>(step.kind) << 56 | static_cast<int64_t>(step.dtype) << 48 |
                    static_cast<int64_t>(step.op) << 32 | int64_t{step.slot} << 24 | a << 16 |
                    b << 8 | c);
  }
  for (const Term constant : work.constants) words.push_back(constant.identity());
  for (const Operand& operand : work.operands) add_identity(operand.view, words);
}

}  // namespace gpud::core::server
