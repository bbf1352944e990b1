#include "cutouts.hpp"

namespace gpud::ggml {

std::optional<Cutout> Cutout::of(const ggml_tensor* view) {
  const ggml_tensor* source = view->src[0];
  if (op_of(view) != "VIEW" || !api().is_contiguous(source) || count_of(view) == 0 ||
      offset_of(view) < offset_of(source) || view->nb[0] != api().block_size(view->type)) {
    return std::nullopt;
  }
  Cutout cutout;
  uint64_t offset = offset_of(view) - offset_of(source);
  uint64_t span = api().span(source);
  for (const size_t axis : {3, 2, 1, 0}) {
    const uint64_t stride = axis == 0 || view->ne[axis] > 1 ? view->nb[axis] : span;
    if (stride == 0 || span % stride != 0) return std::nullopt;
    cutout.grid.push_back(static_cast<int64_t>(span / stride));
    cutout.start.push_back(static_cast<int64_t>(offset / stride));
    if (cutout.start.back() + view->ne[axis] > cutout.grid.back()) return std::nullopt;
    offset %= stride;
    span = stride;
  }
  return offset == 0 ? std::optional(cutout) : std::nullopt;
}

}  // namespace gpud::ggml
