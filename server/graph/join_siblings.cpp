#include "kernels/tasks/code_size.hpp"
#include "server/graph/hazards.hpp"
#include "server/graph/passes.hpp"
#include "server/graph/reach.hpp"
#include "server/graph/words.hpp"

namespace gpud::core::server {
namespace {

size_t row_axis_of(const Node& node) {
  return node.shape.size() - 1 - node.summed_axes();
}

/// Equal for products with the same vectors, unless those have been written in between.
Words words_for_vector(const Node& node) {
  const auto* matvec = std::get_if<Matvec>(&node.kind);
  Words words = matvec != nullptr ? Words{static_cast<int64_t>(accumulator_of(matvec->dtype))}
                                  : Words{-1, std::get<BlockProduct>(node.kind).is_fast};
  for (const Term extent : node.shape.with(row_axis_of(node), 0))
    words.push_back(extent.identity());
  Elementwise vector = node.before;
  for (Operand& operand : vector.operands) {
    operand.view = remove_axis(operand.view, row_axis_of(node));
    words.push_back(operand.storage);
  }
  add_identity(vector, words);
  return words;
}

/// Whether one thread can take a row of each, and so hand the first's result to the second.
bool can_chain(const Node& first, const Node& second) {
  const auto dtype_of = [](const Node& node) {
    return node.is<Matvec>() ? std::get<Matvec>(node.kind).dtype : DType::f32;
  };
  const Layout& a = first.own[0].view;
  const Layout& b = second.own[0].view;
  return dtype_of(first) == dtype_of(second) && a.dtype == b.dtype && same_steps(a, b);
}

/// Whether `node` must be chained to the last of `eldest` and its siblings. Nothing if it cannot
/// run in their launch at all.
std::optional<bool> chaining_for(const Node& eldest, const Node& node) {
  const Node& last = eldest.siblings.empty() ? eldest : eldest.siblings.back();
  bool is_apart = true;
  bool is_chained = false;
  node.for_each_output([&](const Operand& output) {
    const auto differs = [&](const Operand& other) {
      is_apart = is_apart && other.storage != output.storage;
    };
    eldest.for_each_input(differs);
    eldest.for_each_output(differs);
  });
  node.for_each_input([&](const Operand& input) {
    eldest.for_each_output([&](const Operand& output) {
      if (output.storage != input.storage) return;
      const auto is_among = [](const Operand& operand, const Elementwise& work) {
        return std::ranges::any_of(work.operands, [&](auto& other) { return &other == &operand; });
      };
      is_chained = true;
      is_apart = is_apart && is_among(output, last.after) && is_among(input, node.after) &&
                 can_chain(last, node) && input.coincides_with(output);
    });
  });
  return is_apart ? std::optional(is_chained) : std::nullopt;
}

bool has_room_for(const Node& eldest, const Node& node, const Limits& limits) {
  Slots slots(eldest);
  size_t code = eldest.after.code();
  const auto add = [&](const Node& sibling) {
    slots.add_sibling(sibling);
    code += sibling.after.code();
  };
  std::ranges::for_each(eldest.siblings, add);
  add(node);
  return eldest.siblings.size() < limits.max_siblings && slots.fit(limits) && code <= max_code_size;
}

}  // namespace

void join_siblings(Graph& graph, const Limits& limits) {
  if (limits.max_siblings == 0 || graph.calls.size() == 1) return;
  Hazards hazards(graph.storages.size());
  ByWords<Hazards::Position> eldest_by_vector;
  std::vector<bool> is_joined(graph.nodes.size());
  for (Hazards::Position at = 0; at < std::ssize(graph.nodes); ++at) {
    Node& node = graph.nodes[at];
    if (!node.has_vector()) {
      hazards.note(node, at);
      continue;
    }
    Hazards::Position& first =
        eldest_by_vector.try_emplace(words_for_vector(node), at).first->second;
    Node& eldest = graph.nodes[first];
    const bool may_join =
        first != at && has_room_for(eldest, node, limits) && hazards.passes_all_after(node, first);
    const std::optional<bool> chaining = may_join ? chaining_for(eldest, node) : std::nullopt;
    if (!chaining) first = at;
    hazards.note(node, first);
    if (!chaining) continue;
    node.is_chained = *chaining;
    eldest.add_calls_of(node);
    eldest.siblings.push_back(std::move(node));
    is_joined[at] = true;
  }
  graph.drop_nodes(is_joined);
}

}  // namespace gpud::core::server
