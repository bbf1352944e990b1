#include "conformance/placement.hpp"

#include <algorithm>
#include <numeric>

namespace gpud::test {
namespace {

/// A NaN in every float format, so that a kernel that reads a gap spoils its result.
constexpr char filler = '\xff';

}  // namespace

Placed::Placed(const Session& session, const Array& array, Layout layout, std::mt19937& random)
    : plan_(plan(array.shape, layout, random)), tensor_(upload(session, array)) {}

Array Placed::download() const {
  const size_t size = size_of(tensor_.dtype());
  std::vector<char> bytes(plan_.length * size);
  tensor_.as_strided(tensor_.dtype(), 0, {plan_.length}, {1}).read(bytes.data(), bytes.size());
  Array array{tensor_.dtype(), tensor_.shape(), {}};
  for_each_index(array.shape, [&](const Shape& index) {
    char* element = &bytes[element_at(index) * size];
    array.values.push_back(decode(array.dtype, element));
    std::fill_n(element, size, filler);
  });
  if (std::ranges::count(bytes, filler) != std::ssize(bytes)) {
    throw std::runtime_error("bytes outside the view were written");
  }
  return array;
}

Placed::Plan Placed::plan(const Shape& shape, Layout layout, std::mt19937& random) {
  std::vector<size_t> inner_first(shape.size());
  std::iota(inner_first.rbegin(), inner_first.rend(), 0);
  if (layout == Layout::transposed && shape.size() > 1) std::swap(inner_first[0], inner_first[1]);
  if (layout == Layout::scattered) std::ranges::shuffle(inner_first, random);

  const bool has_gaps = layout == Layout::padded || layout == Layout::scattered;
  Plan plan{Shape(shape.size()), has_gaps ? 3 : 0, 1};
  for (const size_t axis : inner_first) {
    const bool scatters = layout == Layout::scattered;
    const int64_t stride = plan.length * (scatters && random() % 2 == 0 ? 2 : 1);
    const bool backward = scatters && random() % 3 == 0 && shape[axis] > 0;
    plan.strides[axis] = backward ? -stride : stride;
    if (backward) plan.offset += stride * (shape[axis] - 1);
    plan.length = stride * shape[axis] + (has_gaps ? 1 : 0);
  }
  plan.length += has_gaps ? 3 : 0;
  if (count_of(shape) == 0) plan.offset = 0;
  return plan;
}

Tensor Placed::upload(const Session& session, const Array& array) const {
  const size_t size = size_of(array.dtype);
  std::vector<char> bytes(plan_.length * size, filler);
  size_t next = 0;
  for_each_index(array.shape, [&](const Shape& index) {
    encode(array.dtype, array.values[next++], &bytes[element_at(index) * size]);
  });
  return session.upload(array.dtype, {plan_.length}, bytes.data(), bytes.size())
      .as_strided(array.dtype, plan_.offset * size, array.shape, plan_.strides);
}

int64_t Placed::element_at(const Shape& index) const {
  return std::inner_product(index.begin(), index.end(), plan_.strides.begin(), plan_.offset);
}

Tensor upload(const Session& session, const Array& array) {
  if (array.is_scalar || is_quantized(array.dtype)) return tensor_of(session, array);
  std::mt19937 unused;
  return Placed(session, array, Layout::contiguous, unused).tensor();
}

}  // namespace gpud::test
