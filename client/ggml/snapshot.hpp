#pragma once

#include <string>

#include "cgraph.hpp"

namespace gpud::ggml {

/// All that a graph's translation and its checks may depend on. Translating takes milliseconds, and
/// for token after token llama.cpp computes one graph, and whisper.cpp one whose views of its cache
/// move and grow.
class Snapshot {
 public:
  using Moved = std::vector<const ggml_tensor*>;

  /// `nodes` are the graph's. Until then, no graph compares.
  void take(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes);

  /// The tensors that lie elsewhere or are longer now, some more than once. Nothing if the graph
  /// differs in a way that may change which ops it translates to.
  std::optional<Moved> compare(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) const;

 private:
  /// Calls `visit(data, size)` with each piece of the description, and for a tensor
  /// `visit_tensor(tensor, node)`, while those return true. `node` is the one of ours that uses it.
  template <class Visit, class VisitTensor>
  bool describe(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes, const Visit& visit,
                const VisitTensor& visit_tensor) const;

  std::string bytes_;

  /// Of the whole graph's tensors that are neither ours to compute nor weights. Another backend's
  /// node may change while ours do not, and come to write to our memory.
  std::vector<size_t> other_slots_;
};

}  // namespace gpud::ggml
