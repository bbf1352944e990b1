#include "graph.hpp"

#include <algorithm>

#include "cutouts.hpp"
#include "nodes.hpp"

namespace gpud::ggml {
namespace {

/// Whether it can be made of its source without knowing how that lies in memory.
bool is_plain_view(const ggml_tensor* view) {
  const std::string_view op = op_of(view);
  return op == "RESHAPE" || op == "PERMUTE" || op == "TRANSPOSE" || Cutout::of(view);
}

/// ggml always clamps in place, which nobody can tell if the source has no other use.
bool only_replaces(const ggml_tensor* node, int uses_of_source) {
  return op_of(node) == "CLAMP" && node->src[0] == node->view_src && uses_of_source == 1;
}

/// ggml chooses experts by sorting them all, and then viewing the first few.
bool views_only_the_best(const GraphNode& sort, const ggml_tensor* view) {
  return op_of(sort.tensor) == "ARGSORT" && sort.uses == 1 && op_of(view) == "VIEW" &&
         view->src[0] == sort.tensor && view->data == sort.tensor->data &&
         std::equal(view->ne + 1, std::end(view->ne), sort.tensor->ne + 1) &&
         std::equal(view->nb, std::end(view->nb), sort.tensor->nb);
}

/// The results that nothing but these nodes will look at. They are left to the daemon, which can
/// then fuse them away, and a program need not say where ggml's allocator put them this time.
TensorMap<bool> find_transient(const std::vector<GraphNode>& nodes) {
  TensorMap<bool> transient(nodes.size());
  const auto keep_in_memory = [&](const ggml_tensor* tensor) {
    if (transient.get(root_of(tensor))) transient.set(root_of(tensor), false);
  };
  TensorMap<std::optional<int>> uses(nodes.size());  // so far, of the nodes that have been seen
  for (const GraphNode& node : nodes) {
    const ggml_tensor* tensor = node.tensor;
    uses.set(tensor, 0);
    if (!tensor->view_src && !is_idle(tensor) && api().block_length(tensor->type) == 1 &&
        !is_opaque(tensor) && is_for_graphs(tensor)) {
      transient.set(tensor, true);
    }
    for (const ggml_tensor* source : tensor->src) {
      if (!source) continue;
      const std::optional<int> count = uses.get(source);
      if (count) uses.set(source, *count + 1);
      // A scheduler's callback stops at a node, and may read its sources too.
      if (!count || &node == &nodes.back()) keep_in_memory(source);
    }
  }
  for (const auto& [tensor, all_uses] : nodes) {
    const bool is_result = (tensor->flags & GGML_TENSOR_FLAG_OUTPUT) != 0 ||
                           all_uses == (tensor->src[1] == tensor ? 1 : 0);
    const bool needs_memory = tensor->view_src && !is_plain_view(tensor) &&
                              !only_replaces(tensor, uses.get(tensor->src[0]).value_or(0));
    if (is_result || uses.get(tensor) != all_uses || needs_memory) keep_in_memory(tensor);
  }
  return transient;
}

}  // namespace

std::vector<const ggml_tensor*> translate_graph(const std::vector<GraphNode>& nodes,
                                                Locator& locator,
                                                const std::vector<const ggml_tensor*>& arguments,
                                                const std::vector<Tensor>& placeholders) {
  Tensors tensors(locator, find_transient(nodes), nodes.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    tensors.take_as_argument(arguments[i], placeholders[i]);
  for (size_t i = 1; i < nodes.size(); ++i) {
    if (tensors.is_transient(nodes[i].tensor) && views_only_the_best(nodes[i - 1], nodes[i].tensor))
      tensors.use_only_columns(nodes[i - 1].tensor, nodes[i].tensor->ne[0]);
  }
  for (const GraphNode& node : nodes) translate_node(tensors, node.tensor);
  return std::move(tensors.captured);
}

}  // namespace gpud::ggml
