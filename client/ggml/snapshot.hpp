#pragma once

#include <string>

#include "cgraph.hpp"

namespace gpud::ggml {

/// All that a graph's translation and its checks may depend on. llama.cpp computes one graph for
/// token after token, and translating it takes milliseconds.
class Snapshot {
 public:
  /// `nodes` are the graph's.
  void take(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes);
  bool matches(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) const;

  /// Then nothing matches.
  void clear() { bytes_.clear(); }

 private:
  /// Calls `visit(data, size)` with each piece of the description, while that returns true.
  template <class Visit>
  bool describe(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes,
                const Visit& visit) const;

  std::string bytes_;

  /// Of the whole graph's tensors that are neither ours to compute nor weights. Another backend's
  /// node may change while ours do not, and come to write to our memory.
  std::vector<size_t> other_slots_;
};

}  // namespace gpud::ggml
