#pragma once

// What both ways of folding a Window share.

#include <cmath>

#include "backends/cpu/places.hpp"

namespace gpud::core::cpu {

/// How one side is cut into patches.
struct Cut : Window::Side {
  Cut(const Task& task, size_t side, int64_t longest)
      : Side(std::get<Window>(task.kind).sides.at(side)),
        pixels(task.shape()[Window::row_axis + side]),
        taps(task.shape()[Window::channel_axis + 1 + side]),
        length(task.operands[1].shape[Window::channel_axis + 1 + side]),
        step(task.operands[1].strides[Window::channel_axis + 1 + side]),
        patches(divide_up(pixels, longest)),
        patch(divide_up(pixels, patches)) {}

  /// How many pixels of the padded image a patch sees.
  int64_t span() const { return (patch - 1) * stride + (taps - 1) * dilation + 1; }

  int64_t pixels, taps;
  int64_t length, step;  // of the image
  int64_t patches, patch;
};

/// The axis along which a Window's outputs follow each other.
inline size_t axis_of_outputs(const Task& task) {
  return task.shape()[Window::output_axis] > 1 ? Window::output_axis : Window::group_axis;
}

inline float border_of(const Task& task) {
  return std::get<Window>(task.kind).fold == Window::Fold::maximum ? -INFINITY : 0;
}

constexpr auto add_product = [](float sum, float x, float weight) { return sum + x * weight; };
constexpr auto keep_greater = [](float most, float x, float /*weight*/) {
  return x > most || std::isnan(x) ? x : most;
};

}  // namespace gpud::core::cpu
