#include "snapshot.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "tensors.hpp"

namespace gpud::ggml {

// The set's bits come first, so a slot's key is followed only once the slot is known to be filled.
template <class Visit>
bool Snapshot::describe(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes,
                        const Visit& visit) const {
  const auto number = [&](uintptr_t value) { return visit(&value, sizeof value); };
  const auto with_root = [&](const ggml_tensor* tensor) {
    for (; tensor; tensor = tensor->view_src) {
      if (!visit(tensor, offsetof(ggml_tensor, name))) return false;
    }
    return true;
  };
  const auto with_sources = [&](const ggml_tensor* tensor) {
    return number(reinterpret_cast<uintptr_t>(tensor)) && with_root(tensor) &&
           std::all_of(std::begin(tensor->src), std::end(tensor->src), with_root);
  };
  const auto& set = graph.visited_hash_set;
  const auto other = [&](size_t slot) { return with_sources(set.keys[slot]); };
  const auto ours = [&](const GraphNode& node) {
    return number(static_cast<uintptr_t>(node.uses)) && with_sources(node.tensor) &&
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
  describe(graph, nodes, [&](const void* data, size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
    return true;
  });
}

bool Snapshot::matches(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) const {
  size_t compared = 0;
  const auto is_next = [&](const void* data, size_t size) {
    compared += size;
    return compared <= bytes_.size() && std::memcmp(&bytes_[compared - size], data, size) == 0;
  };
  return describe(graph, nodes, is_next) && compared == bytes_.size();
}

}  // namespace gpud::ggml
