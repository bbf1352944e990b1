#include "partition.hpp"

#include <set>

namespace gpud::onnx {

// A node's level is the most times that a path to it has changed sides. Taken nodes have the even
// ones.
std::vector<std::vector<size_t>> partition(const Model& model, const std::vector<bool>& is_taken) {
  std::vector<size_t> level_of_value(model.values.size());
  std::vector<std::vector<size_t>> groups;
  for (size_t at = 0; at < is_taken.size(); ++at) {
    const Node& node = model.main.nodes[at];
    size_t level = 0;
    node.for_each_input([&](ValueId id) { level = std::max(level, level_of_value[id]); });
    if ((level % 2 == 0) != is_taken[at]) ++level;
    for (const ValueId id : node.outputs) {
      if (id != no_value) level_of_value[id] = level;
    }
    if (!is_taken[at]) continue;
    groups.resize(std::max(groups.size(), level / 2 + 1));
    groups[level / 2].push_back(at);
  }
  groups.erase(std::remove(groups.begin(), groups.end(), std::vector<size_t>()), groups.end());
  return groups;
}

std::optional<size_t> find_starved(const Model& model,
                                   const std::vector<std::vector<size_t>>& groups) {
  for (const std::vector<size_t>& group : groups) {
    std::set<ValueId> at_hand;
    for (const size_t at : group) {
      const Node& node = model.main.nodes[at];
      at_hand.insert(node.inputs.begin(), node.inputs.end());
      at_hand.insert(node.outputs.begin(), node.outputs.end());
    }
    for (const size_t at : group) {
      for (const ValueId id : model.main.nodes[at].outer_inputs) {
        if (!model.values[id].is_weight && at_hand.count(id) == 0) return at;
      }
    }
  }
  return std::nullopt;
}

}  // namespace gpud::onnx
