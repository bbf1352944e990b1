#pragma once

#include <map>
#include <set>

#include "cgraph.hpp"
#include "tensors.hpp"

namespace gpud::ggml {

/// The tensors that a graph's program takes as its arguments, since they have been seen to move.
/// It can then be replayed with no translation.
class Arguments {
 public:
  using List = std::vector<const ggml_tensor*>;

  /// Those of the nodes' tensors that moved in an earlier graph of as many nodes. Programs build
  /// each graph in the same memory, and a tensor that is taken for another does no harm.
  List for_graph(const std::vector<GraphNode>& nodes) const;

  /// `captured` are the tensors whose placements the nodes' program holds. If any of them is among
  /// those that have `moved`, gives true and learns from that.
  bool outdates(const std::vector<GraphNode>& nodes, const std::set<const ggml_tensor*>& captured,
                const List& moved);

 private:
  std::map<size_t, std::set<const ggml_tensor*>> by_node_count_;
};

}  // namespace gpud::ggml
