#include "dispatcher.hpp"

#include <algorithm>

namespace gpud::ggml {
namespace {

template <class Predicate>
bool has_source(const ggml_tensor* node, const Predicate& holds) {
  return std::any_of(std::begin(node->src), std::end(node->src),
                     [&](const ggml_tensor* source) { return source && holds(source); });
}

bool is_leaf(const ggml_tensor* tensor) {
  return !tensor->view_src && op_of(tensor) == "NONE";
}

/// Whether the tensor is made of the node by views alone.
bool is_view_of(const ggml_tensor* tensor, const ggml_tensor* node) {
  const ggml_tensor* source = tensor->src[0];
  return source && is_idle(tensor) && (source == node || is_view_of(source, node));
}

// For a node that writes in place to another backend's memory. The scheduler takes a view of its
// result for that backend's, and gives us a copy that it may have made before the write. Such a
// view has lost a user to its copy.
void refuse_copied_views(const ggml_cgraph& graph, const ggml_tensor* node) {
  const std::vector<const ggml_tensor*> tensors = all_tensors_of(graph);
  for (const ggml_tensor* view : tensors) {
    if (!is_view_of(view, node)) continue;
    ptrdiff_t uses_left = 0;
    for (const ggml_tensor* user : tensors)
      uses_left += std::count(std::begin(user->src), std::end(user->src), view);
    if (uses_left < uses_of(graph, view)) {
      throw std::runtime_error(std::string(op_of(node)) +
                               " writes in place to another backend's memory, and ggml copies a "
                               "view of the result without waiting for it");
    }
  }
}

}  // namespace

// A write in place goes with its target, even if we cannot translate it and so its graph will fail.
bool Dispatcher::accepts(const ggml_tensor* node) {
  const ggml_tensor* target = node->view_src;
  if (!target || is_idle(node)) return can_compute(node);
  if (is_ours(target)) return true;
  const bool is_yet_to_be_placed = !target->buffer && !is_leaf(target);
  return can_compute(is_yet_to_be_placed ? target : node);
}

ggml_status Dispatcher::compute(const ggml_cgraph& graph) {
  return remote_.status_of([&] {
    const std::vector<GraphNode> nodes = nodes_of(graph);
    if (remote_.compute_if_unchanged(graph, nodes)) return;
    log_.note(graph);
    refuse_foreign_writers(graph);
    for (const GraphNode& node : nodes) {
      if (!trials_.pass(node.tensor))
        throw Unsupported("this ggml's " + std::string(op_of(node.tensor)));
      if (is_foreign(node.tensor) && !is_idle(node.tensor)) refuse_copied_views(graph, node.tensor);
    }
    compute_in_turns(graph, nodes);
  });
}

bool Dispatcher::can_compute(const ggml_tensor* node) {
  return remote_.can_translate(node) && trials_.pass(node);
}

bool Dispatcher::is_ours(const ggml_tensor* tensor) const {
  return buffer_of(tensor) && api().buffer_type(buffer_of(tensor)) == buffer_type_;
}

bool Dispatcher::is_foreign(const ggml_tensor* tensor) const {
  return buffer_of(tensor) && !is_ours(tensor);
}

bool Dispatcher::touches_foreign_memory(const ggml_tensor* node) const {
  const auto is_elsewhere = [&](const ggml_tensor* tensor) { return is_foreign(tensor); };
  return (is_elsewhere(node) || has_source(node, is_elsewhere)) && !is_idle(node);
}

// Whatever we accept, the scheduler may put a node beside its weights or its neighbours. Its
// sources show that it did: they have become copies in the other backend's memory.
void Dispatcher::refuse_foreign_writers(const ggml_cgraph& graph) const {
  const auto is_copy = [&](const ggml_tensor* source) {
    return is_foreign(source) && is_leaf(source);
  };
  for (const ggml_tensor* node : all_tensors_of(graph)) {
    if (node->view_src && is_ours(node) && has_source(node, is_copy) && !is_idle(node)) {
      throw std::runtime_error("ggml gave " + std::string(op_of(node)) +
                               " to another backend, but it writes in place to this one's memory");
    }
  }
}

void Dispatcher::compute_in_turns(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) {
  for (auto first = nodes.begin(); first != nodes.end();) {
    const auto next = std::find_if(first, nodes.end(), [&](const GraphNode& node) {
      return touches_foreign_memory(node.tensor);
    });
    const bool is_whole = first == nodes.begin() && next == nodes.end();
    remote_.compute(is_whole ? &graph : nullptr, {first, next});
    if (next == nodes.end()) return;
    compute_with_copies(next->tensor);
    first = next + 1;
  }
}

void Dispatcher::compute_with_copies(const ggml_tensor* node) {
  std::list<ggml_tensor> copies;
  std::vector<std::shared_ptr<ggml_backend_buffer>> buffers;
  std::vector<char> bytes;
  const auto brought_here = [&](const ggml_tensor* tensor) {
    ggml_tensor* copy = &copies.emplace_back(*tensor);
    const size_t size = api().span(tensor);
    if (!is_foreign(tensor)) return copy;
    copy->buffer = api().allocate(buffer_type_, std::max<size_t>(size, 1));
    if (!copy->buffer)
      throw Error(GPUD_ERROR_OUT_OF_MEMORY, "no room for another backend's tensor");
    buffers.emplace_back(copy->buffer, api().free_buffer);
    copy->data = base_address();
    copy->view_src = nullptr;
    copy->flags |= GGML_TENSOR_FLAG_INPUT;  // and so not cached as a weight
    bytes.resize(size);
    api().read(tensor, bytes.data(), size_t{0}, size);
    api().write(copy, bytes.data(), size_t{0}, size);
    return copy;
  };

  ggml_tensor* result = brought_here(node);
  for (ggml_tensor*& source : result->src) {
    if (source) source = source == node ? result : brought_here(source);
  }
  result->flags |= GGML_TENSOR_FLAG_OUTPUT;
  remote_.compute(nullptr, {{result, 0}});
  if (!is_foreign(node)) return;
  bytes.resize(api().span(node));
  api().read(result, bytes.data(), size_t{0}, bytes.size());
  api().write(node, bytes.data(), size_t{0}, bytes.size());
}

}  // namespace gpud::ggml
