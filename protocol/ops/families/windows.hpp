#pragma once

// What the families that work on images have in common.

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// One value for each of `rank` axes, from `least` to `most`.
inline Dims per_axis(const Attributes& attributes, AttributeKey key, size_t rank,
                     const std::optional<Dims>& fallback, int64_t least,
                     int64_t most = max_counted_extent) {
  const Dims given = attributes.list(key, fallback);
  const auto is_wild = [&](int64_t value) { return value < least || value > most; };
  if ((given.size() != 1 && given.size() != rank) ||
      std::any_of(given.begin(), given.end(), is_wild)) {
    fail(ErrorKind::invalid, "'", info(key).name, "' takes one value", rank > 1 ? " or two" : "",
         " from ", least, " to ", most, ", not ", given);
  }
  return given.size() == rank ? given : Dims::filled(rank, given[0]);
}

/// Throws unless x is images of so many spatial axes, with or without a batch.
template <class Shape>
void require_images(const Shape& x, size_t rank) {
  if (x.size() == rank + 1 || x.size() == rank + 2) return;
  fail(ErrorKind::invalid, "takes ", rank + 2, " dimensions, or ", rank + 1,
       " without a batch, not shape ", x);
}

/// Where a convolution's or pool's windows lie. Each list has a value for each spatial axis.
template <class Shape>
struct Windows {
  Windows(const Shape& x, const Shape& extents, const Dims& usual_stride,
          const Attributes& attributes)
      : size(extents),
        stride(per_axis(attributes, AttributeKey::stride, size.size(), usual_stride, 1)),
        padding(per_axis(attributes, AttributeKey::padding, size.size(), Dims{0}, 0)),
        dilation(per_axis(attributes, AttributeKey::dilation, size.size(), Dims{1}, 1)) {
    for (size_t i = 0; i < size.size(); ++i) {
      require_countable(size[i]);
      const auto room = x[x.size() - size.size() + i] + 2 * padding[i];
      const auto reach = (size[i] - 1) * dilation[i] + 1;
      if (size[i] == 0 || reach > room) {
        fail(ErrorKind::invalid, "a window of ", size, " with dilation ", dilation,
             " does not fit shape ", x, " with padding ", padding);
      }
      count.push_back((room - reach) / stride[i] + 1);
    }
  }

  Shape size;
  Dims stride, padding, dilation;
  Shape count;
};

}  // namespace gpud::core::families
