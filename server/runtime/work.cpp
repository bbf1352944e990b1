#include "server/runtime/work.hpp"

namespace gpud::core::server {

int64_t Work::add_numbers(const TensorRef& tensor, uint32_t buffer) {
  if (tensor.scalar) {
    numbers.push_back(word_of(*tensor.scalar));
    return -1 - static_cast<int64_t>(category_of(*tensor.scalar));
  }
  const auto& [dtype, offset, shape, strides] = tensor.view;
  numbers.push_back(static_cast<int64_t>(offset));
  for (const int64_t extent : shape) numbers.push_back(extent);
  // Along an extent of 1 the stride means nothing, and so must not tell two plans apart.
  for (size_t axis = 0; axis < shape.size(); ++axis)
    numbers.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  return static_cast<int64_t>(uint64_t{buffer} << 32U | static_cast<uint64_t>(dtype) << 16U |
                              shape.size());
}

Layout Work::read_layout(const View& model, Term offset, const std::function<Term()>& read) {
  Layout layout{model.dtype, offset, {}, {}};
  while (layout.shape.size() < model.rank()) layout.shape.push_back(read());
  while (layout.strides.size() < model.rank()) layout.strides.push_back(read());
  return layout;
}

}  // namespace gpud::core::server
