#include "mirror.hpp"

#include <cstring>

namespace gpud::ggml {
namespace {

constexpr size_t most_bytes = 2 << 20;
constexpr size_t most_outlines = 256;

bool can_mirror(const ggml_tensor* tensor) {
  return api().span(tensor) <= most_bytes && is_for_graphs(tensor);
}

}  // namespace

bool Mirror::Range::contains(const Range& part) const {
  return part.buffer == buffer && part.offset >= offset && part.offset + part.size <= offset + size;
}

Mirror::Range Mirror::range_of(const ggml_tensor* tensor) {
  return {buffer_of(tensor), offset_of(tensor), api().span(tensor)};
}

// A read that starts further in wants only that part, as of a prompt's logits.
void Mirror::read(const ggml_tensor* tensor, void* data, size_t offset, size_t size) {
  const Range wanted{buffer_of(tensor), offset_of(tensor) + offset, size};
  const bool wants_all = offset == 0 && can_mirror(tensor);
  if (wants_all && last_result_.contains(wanted)) was_last_result_read_ = true;
  if (wants_all && !held_.contains(wanted) && size < api().span(tensor)) fetch(tensor);
  if (held_.contains(wanted)) {
    std::memcpy(data, bytes_.data() + (wanted.offset - held_.offset), size);
  } else {
    buffers_.bytes_of(tensor, offset, size).read(data, size);
  }
}

bool Mirror::expects_result_of(const std::vector<GraphNode>& nodes) {
  if (outlines_read_.size() == most_outlines) outlines_read_.clear();
  if (std::exchange(was_last_result_read_, false)) {
    outlines_read_.insert(last_outline_);
  } else {
    outlines_read_.erase(last_outline_);
  }
  const ggml_tensor* result = nodes.back().tensor;
  last_result_ = range_of(result);
  last_outline_ = {nodes.size(), last_result_.size};
  return outlines_read_.count(last_outline_) > 0 && buffers_.has(last_result_.buffer) &&
         can_mirror(result);
}

void Mirror::fetch(const ggml_tensor* tensor) {
  clear();
  bytes_.resize(api().span(tensor));
  buffers_.bytes_of(tensor, 0, bytes_.size()).read(bytes_.data(), bytes_.size());
  held_ = range_of(tensor);
}

}  // namespace gpud::ggml
