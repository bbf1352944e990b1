#include "server/planner/planner.hpp"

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
  Step last{call.op, dtype, {}};
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const auto input = static_cast<uint8_t>(i);
    last.arguments[input] = input;
    if (call.inputs[input].view.dtype == dtype) continue;
    last.arguments[input] = static_cast<uint8_t>(call.inputs.size() + steps.size());
    steps.push_back({Op::astype, dtype, {input}});
  }
  steps.push_back(last);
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
