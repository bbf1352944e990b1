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
    fail(ErrorKind::invalid, "'", info(key).name, "' takes one value",
         rank > 1 ? " for all axes or for each," : "", " from ", least, " to ", most, ", not ",
         given);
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
        dilation(per_axis(attributes, AttributeKey::dilation, size.size(), Dims{1}, 1)) {
    const Dims padding = per_axis(attributes, AttributeKey::padding, size.size(), Dims{0}, 0);
    const bool is_same = attributes.flag(AttributeKey::same);
    if (is_same && padding != Dims::filled(size.size(), 0))
      fail(ErrorKind::invalid, "takes 'same' or 'padding', not both");
    for (size_t i = 0; i < size.size(); ++i) {
      require_countable(size[i]);
      const auto length = x[x.size() - size.size() + i];
      const auto reach = (size[i] - 1) * dilation[i] + 1;
      auto border = length * 0 + 2 * padding[i];
      if (is_same && length > 0 && (length - 1) % stride[i] + 1 < reach)
        border = reach - (length - 1) % stride[i] - 1;
      before.push_back(border / 2);
      after.push_back(border - border / 2);
      // With `ceil_mode` the last window may stick out, if it starts before the border does.
      const int64_t slack = attributes.flag(AttributeKey::ceil_mode) ? stride[i] - 1 : 0;
      if (size[i] == 0 || length + border == 0 || reach > length + border + slack) {
        fail(ErrorKind::invalid, "a window of ", size, " with dilation ", dilation,
             " does not fit shape ", x, " with padding ", padding);
      }
      count.push_back((length + border + slack - reach) / stride[i] + 1);
      if (slack > 0 && count[i] > 1 && (count[i] - 1) * stride[i] >= length + before[i])
        count[i] -= 1;
    }
  }

  Shape size;
  Dims stride, dilation;
  Shape before, after;  // the padding
  Shape count;
};

}  // namespace gpud::core::families
