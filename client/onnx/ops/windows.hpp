#pragma once

#include "translation.hpp"

namespace gpud::onnx {

/// The attributes that convolutions and pools share. Each list has an item for each axis after the
/// channels.
struct Windows {
  Windows(const Call& call, const Value& images, Shape sizes);

  /// From the first pixel of a window to just past its last.
  int64_t reach(size_t side) const { return (size[side] - 1) * dilation[side] + 1; }

  /// Shares a total as `auto_pad` says.
  void set_padding(size_t side, int64_t total, bool has_more_after) {
    before[side] = has_more_after ? total / 2 : total - total / 2;
    after[side] = total - before[side];
  }

  Shape size, stride, dilation, before, after;
};

/// As the node's attributes have it.
Value convolve(const Call& call, const Value& images, const Value& weight,
               const std::optional<Value>& bias);

/// For a convolution with more than three sides.
const char* has_too_many_sides(const Model& model, const Node& node);

#define GPUD_WINDOW_ATTRIBUTES \
  "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides"

}  // namespace gpud::onnx
