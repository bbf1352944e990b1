#include "arguments.hpp"

#include <algorithm>

namespace gpud::ggml {
namespace {

constexpr size_t most_graphs = 64;

/// Of a program's 256, which leaves some for the cache to add.
constexpr size_t most_arguments = 224;

/// Once ggml's allocator has moved one input or result, it soon moves the others. If they are few,
/// sending them each time costs less than another program and its plan.
constexpr size_t most_neighbours = 16;

}  // namespace

Arguments::List Arguments::for_graph(const std::vector<GraphNode>& nodes) const {
  const auto known = by_node_count_.find(nodes.size());
  if (known == by_node_count_.end()) return {};
  std::set<const ggml_tensor*> left = known->second;
  List found;
  for (const GraphNode& node : nodes) {
    if (is_idle(node.tensor)) continue;
    if (left.erase(node.tensor) > 0) found.push_back(node.tensor);
    for (const ggml_tensor* source : node.tensor->src) {
      if (source && left.erase(source) > 0) found.push_back(source);
    }
  }
  return found.size() <= most_arguments ? found : List{};
}

bool Arguments::outdates(const std::vector<GraphNode>& nodes,
                         const std::set<const ggml_tensor*>& captured, const List& moved) {
  const auto is_captured = [&](const ggml_tensor* tensor) { return captured.count(tensor) > 0; };
  if (std::none_of(moved.begin(), moved.end(), is_captured)) return false;
  if (by_node_count_.size() == most_graphs) by_node_count_.clear();
  std::set<const ggml_tensor*>& known = by_node_count_[nodes.size()];
  if (known.size() > 4 * most_arguments) known.clear();  // most are of graphs that have gone
  std::copy_if(moved.begin(), moved.end(), std::inserter(known, known.end()), is_captured);

  List neighbours;
  std::copy_if(captured.begin(), captured.end(), std::back_inserter(neighbours), is_for_graphs);
  if (neighbours.size() <= most_neighbours) known.insert(neighbours.begin(), neighbours.end());
  return true;
}

}  // namespace gpud::ggml
