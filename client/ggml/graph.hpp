#pragma once

#include "cgraph.hpp"
#include "tensors.hpp"

namespace gpud::ggml {

/// Adds the nodes' work to the recording that is in progress. Throws if any has no translation.
void translate_graph(const std::vector<GraphNode>& nodes, Storage& storage);

}  // namespace gpud::ggml
