#include "kernels/tasks/axes.hpp"
#include "server/graph/passes.hpp"
#include "server/graph/reach.hpp"
#include "server/graph/words.hpp"

namespace gpud::core::server {
namespace {

/// Neighbouring threads follow the operand that moves along the most axes.
size_t guide_among(const std::vector<Layout>& views, size_t axes) {
  const auto moves_of = [&](const Layout& view) {
    size_t moves = 0;
    for (size_t axis = 0; axis < axes; ++axis)
      moves += view.shape[axis] > 1 && view.strides[axis] != 0 ? 1 : 0;
    return moves;
  };
  return std::ranges::max_element(views, {}, moves_of) - views.begin();
}

/// A product's axes were settled when it was made, since they decide the order of its sums.
void shorten_axes(const Node& node, std::vector<Operand>& operands) {
  if (node.has_vector() || node.has_own_output() || node.is<Window>()) return;
  std::vector<Layout> views;
  views.reserve(operands.size());
  for (const Operand& operand : operands) views.push_back(operand.view);
  const size_t rank = node.shape.size();
  const size_t guide = node.is<Reduce>() || node.is<Pick>()
                           ? guide_among(views, rank - (node.is<Pick>() ? 1 : 0))
                           : 0;
  simplify_axes(views, guide, node.fixed_axes());
  const bool lacks_axis = views[0].rank() < (node.is<Pick>() ? 2 : 1);
  for (size_t slot = 0; Operand & operand : operands) {
    operand.view = lacks_axis ? insert_axis(views[slot], 0) : views[slot];
    ++slot;
  }
}

/// Numbers a node's operands and constants as its task does.
class TaskWriter {
 public:
  explicit TaskWriter(const Node& node) {
    task.kind = node.kind;
    task.is_chained = node.is_chained;
    if (node.is<UserKernel>()) {
      operands = node.own;
      constants = node.own_constants;
    } else {
      add_formulas(node);
    }
    task.operands.resize(operands.size());
    task.constants.resize(constants.size());
  }

  Task task;
  std::vector<Operand> operands;
  std::vector<Term> constants;

 private:
  void add_formulas(const Node& node) {
    if (!node.has_own_output()) {
      const auto first = std::ranges::find(node.after.steps, Step::Kind::store, &Step::kind);
      first_output_ = &node.after.operands[first->slot];
      operands.push_back(*first_output_);
    } else if (const Step* store = node.after.store_to(node.own[0])) {
      first_output_ = &node.after.operands[store->slot];
    }
    operands.insert(operands.end(), node.own.begin(), node.own.end() - (node.chooses ? 1 : 0));
    if (node.has_vector() && !is_staged(node)) {
      operands.push_back(node.before.operands[0]);
    } else {
      task.before = numbered(node.before);
    }
    if (node.chooses) {
      task.choice_slot = operands.size();
      operands.push_back(node.own.back());
    }
    if (!node.is_bare()) task.after = numbered(node.after);

    for (Formula* formula : {&task.before, &task.after}) {
      for (Step& step : *formula) {
        if (step.kind == Step::Kind::count) step.slot += static_cast<uint8_t>(operands.size());
      }
    }
    operands.insert(operands.end(), counters_.begin(), counters_.end());
    shorten_axes(node, operands);
    task.counters = counters_.size();
  }

  Formula numbered(const Elementwise& work) {
    Formula formula = work.steps;
    for (Step& step : formula) {
      const auto move_to = [&](auto& items, const auto& item) {
        step.slot = static_cast<uint8_t>(items.size());
        items.push_back(item);
      };
      if (step.kind == Step::Kind::constant) {
        move_to(constants, work.constants[step.slot]);
      } else if (step.kind == Step::Kind::count) {
        move_to(counters_, work.operands[step.slot]);
      } else if (step.kind == Step::Kind::store && &work.operands[step.slot] == first_output_) {
        step.slot = 0;
      } else if (step.kind == Step::Kind::load || step.kind == Step::Kind::store) {
        move_to(operands, work.operands[step.slot]);
      }
    }
    return formula;
  }

  const Operand* first_output_ = nullptr;
  std::vector<Operand> counters_;
};

class PlanWriter {
 public:
  Plan::Launch launch_for(const Node& node) {
    Plan::Launch launch{.calls = node.calls};
    launch.task = add_task(node, launch);
    for (const Node& sibling : node.siblings)
      launch.task.siblings.push_back(add_task(sibling, launch));
    return launch;
  }

  Plan::Effect effect_of(const Call& call) {
    Plan::Effect effect{call.op, {}, tensor_for(call.output), {}};
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs[i].scalar) continue;
      effect.inputs.emplace_back(tensor_for(call.tensor(i))).is_output = call.writes_input(i);
    }
    if (call.check) effect.check = {tensor_for(call.check->indices), call.check->extent};
    return effect;
  }

  std::vector<Layout> layouts;

 private:
  Task add_task(const Node& node, Plan::Launch& launch) {
    TaskWriter writer(node);
    for (size_t slot = 0; const Operand& operand : writer.operands) {
      launch.operands.push_back(tensor_for(operand));
      launch.operands.back().is_output = writes_operand(writer.task, slot++);
    }
    launch.constants.insert(launch.constants.end(), writer.constants.begin(),
                            writer.constants.end());
    return std::move(writer.task);
  }

  Plan::Tensor tensor_for(const Operand& operand) {
    words_.clear();
    add_identity(operand.view, words_);
    const auto [entry, is_new] = known_.try_emplace(words_, static_cast<uint32_t>(layouts.size()));
    if (is_new) layouts.push_back(operand.view);
    return {operand.storage, entry->second};
  }

  ByWords<uint32_t> known_;
  Words words_;
};

/// The last that is not element-wise, or else the last.
CallId main_call_of(const Graph& graph, const Node& node) {
  const auto found = std::find_if(node.calls.rbegin(), node.calls.rend(), [&](CallId call) {
    return info(graph.calls[call].op).family != Family::elementwise;
  });
  return found != node.calls.rend() ? *found : node.calls.back();
}

}  // namespace

Plan write_tasks(Graph& graph) {
  Plan plan{.worksheet = graph.worksheet};
  PlanWriter writer;
  plan.launches.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    plan.launches.push_back(writer.launch_for(node));
    plan.launches.back().main_call = main_call_of(graph, node);
  }
  plan.effects.reserve(graph.calls.size());
  for (const Call& call : graph.calls) {
    if (call.check) plan.checked_calls.push_back(static_cast<CallId>(plan.effects.size()));
    plan.effects.push_back(writer.effect_of(call));
  }
  plan.layouts = std::move(writer.layouts);
  for (const Storage& buffer : std::span(graph.storages).first(graph.given_count))
    plan.given.push_back({buffer.zeroed, buffer.defined});
  return plan;
}

}  // namespace gpud::core::server
