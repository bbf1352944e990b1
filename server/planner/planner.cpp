#include "server/planner/planner.hpp"

#include <utility>

#include "protocol/view_transforms.hpp"
#include "server/planner/axes.hpp"

namespace gpud::core::server {

void Planner::plan(const Call& call) {
  if (call.output.view.empty()) return;
  switch (info(call.op).family) {
    case Family::elementwise:
      plan_elementwise(call);
      break;
    case Family::reduction:
      plan_reduction(*this, call);
      break;
    case Family::matmul:
      plan_matmul(*this, call);
      break;
  }
}

void Planner::plan_elementwise(const Call& call) {
  if (call.op == Op::copy || call.op == Op::astype) {
    assign(call.output, call.inputs[0]);
    return;
  }
  const DType dtype = call.signature.operand_dtype;
  std::vector<Step> steps;
  const auto add = [&](const Step& step) {
    steps.push_back(step);
    return static_cast<uint8_t>(call.inputs.size() + steps.size() - 1);
  };
  Step step{call.op, dtype, {}};
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    auto value = static_cast<uint8_t>(i);
    DType current = call.inputs[i].view.dtype;
    const bool is_condition = i == 0 && info(call.op).type_rule == TypeRule::selected;
    for (const DType next : {is_condition ? DType::boolean : dtype, dtype}) {
      if (std::exchange(current, next) != next) value = add({Op::astype, next, {value}});
    }
    step.arguments[i] = value;
  }
  const uint8_t result = add(step);
  if (call.output.view.dtype != dtype) add({Op::astype, call.output.view.dtype, {result}});
  map(call.output, call.inputs, std::move(steps));
}

void Planner::map(const Operand& output, std::vector<Operand> inputs, std::vector<Step> steps) {
  if (output.view.empty()) return;
  Task task{Map{std::move(steps)}, {output.view}};
  std::vector blocks{output.block};
  for (Operand& input : inputs) {
    input.view = broadcast_to(input.view, output.view.shape);
    if (input.overlaps(output) && !same_placement(input.view, output.view)) {
      input = copy_of(input, input.view.dtype);
    }
    task.operands.push_back(input.view);
    blocks.push_back(input.block);
  }
  simplify_axes(task.operands, 0, 0);
  if (task.shape().empty()) {
    for (View& view : task.operands) view = insert_axis(view, 0);
  }
  push(std::move(task), std::move(blocks));
}

void Planner::assign(const Operand& output, const Operand& input) {
  std::vector<Step> steps;
  if (input.view.dtype != output.view.dtype) steps.push_back({Op::astype, output.view.dtype, {0}});
  map(output, {input}, std::move(steps));
}

Operand Planner::temporary(const View& layout) {
  Operand operand{pool_.allocate(byte_count(layout.dtype, layout.shape)), layout};
  operand.view.offset = operand.block->offset;
  return operand;
}

Operand Planner::copy_of(const Operand& input, DType dtype) {
  View distinct = input.view;
  for (size_t axis = 0; axis < distinct.rank(); ++axis) {
    if (distinct.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  const Operand copy = temporary(dense_view_like(distinct, dtype));
  assign(copy, input.with(distinct));
  return copy.with(broadcast_to(copy.view, input.view.shape));
}

void Planner::push(Task task, std::vector<std::shared_ptr<const Block>> blocks) {
  jobs_.push({std::move(task), std::move(blocks)});
}

}  // namespace gpud::core::server
