#include "input_casts.hpp"

#include "tensors.hpp"

namespace gpud::ggml {
namespace {

bool is_dense(const ggml_tensor* tensor, std::string_view type) {
  return api().type_name(tensor->type) == type && !tensor->view_src && api().is_contiguous(tensor);
}

}  // namespace

void InputCasts::note_write(const ggml_tensor* tensor, const void* data, size_t size) {
  sources_.clear();
  inputs_.erase(root_of(tensor));
  if (!is_for_graphs(tensor) || !is_dense(tensor, "f32") || size != api().span(tensor)) return;
  const auto* values = static_cast<const float*>(data);
  inputs_[tensor].assign(values, values + count_of(tensor));
}

void InputCasts::note_graph(const std::vector<GraphNode>& nodes) {
  sources_.clear();
  for (const GraphNode& node : nodes) {
    const ggml_tensor* tensor = node.tensor;
    if (tensor->view_src && !is_idle(tensor)) {  // it writes in place
      inputs_.erase(tensor->view_src);
      sources_.erase(tensor->view_src);
    }
    if (tensor->src[1] != tensor || !is_dense(tensor, "f16")) continue;
    if (auto input = inputs_.extract(tensor->src[0])) sources_[tensor] = std::move(input.mapped());
  }
  inputs_.clear();
}

bool InputCasts::read(const ggml_tensor* tensor, void* data, size_t size) const {
  const auto source = sources_.find(tensor);
  if (source == sources_.end() || size != source->second.size() * size_of(DType::f16)) return false;
  convert(DType::f32, source->second.data(), DType::f16, data, source->second.size());
  return true;
}

}  // namespace gpud::ggml
