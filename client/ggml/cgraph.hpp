#pragma once

// Reads ggml's private structure for a graph.

#include <optional>
#include <vector>

#include "abi.hpp"

namespace gpud::ggml {

struct GraphNode {
  const ggml_tensor* tensor;
  int uses;  // as a source, in the whole graph that these nodes may be only a part of
};

/// In the graph's hash set, which holds all tensors of the whole graph.
std::optional<size_t> slot_of(const ggml_cgraph& graph, const ggml_tensor* tensor);
std::vector<size_t> filled_slots_of(const ggml_cgraph& graph);

/// 0 if the graph does not say, so that the tensor is taken for a result.
int uses_of(const ggml_cgraph& graph, const ggml_tensor* tensor);

/// The flag of a node that is to be computed. It is 0 where ggml has none, and all nodes are.
int computed_flag();

/// Those that are to be computed, in order.
std::vector<GraphNode> nodes_of(const ggml_cgraph& graph);

/// Those of the whole graph, which other backends may have parts of, in no order.
std::vector<const ggml_tensor*> all_tensors_of(const ggml_cgraph& graph);

}  // namespace gpud::ggml
