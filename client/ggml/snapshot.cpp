#include "snapshot.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

constexpr size_t tensor_bytes = offsetof(ggml_tensor, name);

/// Whether nothing but its placement tells a tensor from what it was, in ways that do not
/// change the ops of `node`.
bool has_only_moved(ggml_tensor old, const ggml_tensor* tensor, const ggml_tensor* node) {
  const auto take = [](auto& to, const auto& from) { std::memcpy(&to, &from, sizeof from); };
  old.data = tensor->data;
  // A view of a result may be made from that result's value, and then its layout is in the program.
  const bool is_in_memory = op_of(root_of(tensor)) == "NONE";
  if (is_in_memory) old.view_offs = tensor->view_offs;
  if (op_of(tensor) == "VIEW") take(old.op_params, tensor->op_params);  // the offset again

  const bool has_elements = count_of(&old) > 0 && count_of(tensor) > 0;
  if (has_elements && (!node || (is_in_memory && is_idle(node)))) {
    take(old.ne, tensor->ne);
    take(old.nb, tensor->nb);
  } else if (const auto axis = has_elements ? open_axis_of(node, tensor) : std::nullopt) {
    old.ne[*axis] = tensor->ne[*axis];
    take(old.nb, tensor->nb);
  }
  return std::memcmp(&old, tensor, tensor_bytes) == 0;
}

}  // namespace

// The set's bits come first, so a slot's key is followed only once the slot is known to be filled.
template <class Visit, class VisitTensor>
bool Snapshot::describe(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes,
                        const Visit& visit, const VisitTensor& visit_tensor) const {
  const auto number = [&](uintptr_t value) { return visit(&value, sizeof value); };
  const auto with_sources = [&](const ggml_tensor* tensor, const ggml_tensor* node) {
    // A root's own nodes say whether its extents matter.
    const auto with_root = [&](const ggml_tensor* used) {
      return !used || (visit_tensor(used, node) &&
                       (!used->view_src || visit_tensor(used->view_src, nullptr)));
    };
    return number(reinterpret_cast<uintptr_t>(tensor)) && with_root(tensor) &&
           std::all_of(std::begin(tensor->src), std::end(tensor->src), with_root);
  };
  const auto& set = graph.visited_hash_set;
  const auto other = [&](size_t slot) { return with_sources(set.keys[slot], nullptr); };
  const auto ours = [&](const GraphNode& node) {
    return number(static_cast<uintptr_t>(node.uses)) && with_sources(node.tensor, node.tensor) &&
           (!node.tensor->buffer || number(api().usage(node.tensor->buffer)));
  };
  return number(nodes.size()) && number(set.size) &&
         (set.size == 0 || visit(set.used, (set.size + 31) / 32 * sizeof(uint32_t))) &&
         std::all_of(nodes.begin(), nodes.end(), ours) &&
         std::all_of(other_slots_.begin(), other_slots_.end(), other);
}

void Snapshot::take(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) {
  std::vector<bool> is_ours(graph.visited_hash_set.size);
  for (const GraphNode& node : nodes) {
    if (const std::optional<size_t> slot = slot_of(graph, node.tensor)) is_ours[*slot] = true;
  }
  other_slots_.clear();
  for (const size_t slot : filled_slots_of(graph)) {
    ggml_backend_buffer* buffer = graph.visited_hash_set.keys[slot]->buffer;
    if (is_ours[slot] || (buffer && api().usage(buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS))
      continue;
    other_slots_.push_back(slot);
  }
  bytes_.clear();
  const auto append = [&](const void* data, size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
    return true;
  };
  describe(graph, nodes, append, [&](const ggml_tensor* tensor, const ggml_tensor* /*node*/) {
    return append(tensor, tensor_bytes);
  });
}

std::optional<Snapshot::Moved> Snapshot::compare(const ggml_cgraph& graph,
                                                 const std::vector<GraphNode>& nodes) const {
  size_t compared = 0;
  const auto is_next = [&](const void* data, size_t size) {
    compared += size;
    return compared <= bytes_.size() && std::memcmp(&bytes_[compared - size], data, size) == 0;
  };
  Moved moved;
  const auto is_next_tensor = [&](const ggml_tensor* tensor, const ggml_tensor* node) {
    if (is_next(tensor, tensor_bytes)) return true;
    if (compared > bytes_.size()) return false;
    ggml_tensor old{};
    std::memcpy(&old, &bytes_[compared - tensor_bytes], tensor_bytes);
    moved.push_back(tensor);
    return has_only_moved(old, tensor, node);
  };
  if (!describe(graph, nodes, is_next, is_next_tensor) || compared != bytes_.size())
    return std::nullopt;
  return moved;
}

}  // namespace gpud::ggml
