#pragma once

#include "cgraph.hpp"
#include "tensors.hpp"

namespace gpud::ggml {

/// Adds the nodes' work to the recording that is in progress. Throws if any has no translation.
/// The recording has a placeholder for each of `arguments`. Gives the tensors that it captured.
std::vector<const ggml_tensor*> translate_graph(const std::vector<GraphNode>& nodes,
                                                Locator& locator,
                                                const std::vector<const ggml_tensor*>& arguments,
                                                const std::vector<Tensor>& placeholders);

}  // namespace gpud::ggml
