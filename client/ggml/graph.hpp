#pragma once

#include "tensors.hpp"

namespace gpud::ggml {

struct GraphNode {
  const ggml_tensor* tensor;
  int uses;  // as a source, in the whole graph that these nodes may be only a part of
};

/// Adds the nodes' work to the script. Throws Unsupported.
void translate_graph(const std::vector<GraphNode>& nodes, const Buffers& buffers, Script& script);

}  // namespace gpud::ggml
