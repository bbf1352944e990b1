// The ops of vision and audio encoders that work on neighbouring elements.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

enum Filter : int32_t { nearest, linear, cubic };
constexpr int32_t aligns_corners = 1 << 8;
constexpr int32_t antialiases = 1 << 9;

/// Keys's kernel, with the slope of -0.75 that PyTorch has.
float cubic_weight(float distance) {
  if (distance <= 1) return (1.25F * distance - 2.25F) * distance * distance + 1;
  return distance < 2 ? -0.75F * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/// How each position of a resized axis is made of the old ones.
struct Taps {
  Taps(int32_t mode, int64_t from, int64_t to) {
    const int32_t filter = mode & 0xff;
    const bool aligns = (mode & aligns_corners) != 0;
    const int64_t spare = aligns && from > 1 && to > 1 ? 1 : 0;
    const float zoom = static_cast<float>(to - spare) / static_cast<float>(from - spare);
    const float centre = aligns ? 0 : 0.5F;
    const bool averages = (mode & antialiases) != 0;
    const float reach = filter == cubic ? 2 : averages ? std::max(1 / zoom, 1.0F) : 1;
    count = filter == nearest ? 1 : 2 * static_cast<int64_t>(std::ceil(reach));
    for (int64_t position = 0; position < to; ++position) {
      const float middle = filter == nearest
                               ? static_cast<float>(position) / zoom
                               : (static_cast<float>(position) + centre) / zoom - centre;
      float total = 0;
      for (int64_t tap = 0; tap < count; ++tap) {
        const int64_t place = static_cast<int64_t>(std::floor(middle)) + tap - (count - 1) / 2;
        const int64_t inside = std::clamp<int64_t>(place, 0, from - 1);
        const float distance = std::abs(static_cast<float>(place) - middle);
        const float weight =
            filter == cubic ? cubic_weight(distance) : std::max(1 - distance / reach, 0.0F);
        places.push_back(static_cast<float>(inside));
        weights.push_back(averages && inside != place ? 0 : weight);
        total += weights.back();
      }
      for (auto weight = weights.end() - static_cast<ptrdiff_t>(count); weight != weights.end();
           ++weight)
        *weight /= total > 0 ? total : 1;
    }
  }

  int64_t count;
  std::vector<float> places, weights;
};

Tensor resized_along(const NodeReader& node, const Tensor& x, int64_t axis, int32_t mode) {
  constexpr int64_t longest = 1 << 20;
  const int64_t from = node.source(0)->ne[3 - axis];
  const int64_t to = node.self->ne[3 - axis];
  if (from == to) return x;
  require(std::max(from, to) <= longest, "so long a side");
  const Taps taps(mode, from, to);
  const Tensor places = astype(node.tensors.table(taps.places), DType::i32);
  if (taps.count == 1) return gpud::apply("take", {x, places}, {{"axis", axis}});
  Shape shape{to, taps.count};
  const Tensor taken = gpud::apply("take", {x, places.reshape(shape)}, {{"axis", axis}});
  shape.resize(static_cast<size_t>(5 - axis), 1);
  return sum(taken * node.tensors.table(taps.weights).reshape(shape), {axis + 1});
}

/// ggml's parameters come across and then down, from `first` on.
Shape pair_at(const NodeReader& node, size_t first) {
  return {node.integer(first + 1), node.integer(first)};
}

Tensor pooled(const Tensor& x, int32_t kind, const Shape& size, const Shape& stride,
              const Shape& padding) {
  require(kind == 0 || kind == 1, "such a pool");
  const Tensor border = Session::of(x).scalar(kind == 0 ? -FLT_MAX : 0);
  return gpud::apply(kind == 0 ? "max_pool2d" : "avg_pool2d",
                     {gpud::apply("pad", {x, border}, {{"before", padding}, {"after", padding}})},
                     {{"kernel_size", size}, {"stride", stride}});
}

}  // namespace

Tensor resized(const NodeReader& node) {
  const int32_t mode = node.integer(0);
  require((mode & ~(aligns_corners | antialiases)) <= cubic && mode >= 0, "such a filter");
  require((mode & aligns_corners) == 0 || (mode & antialiases) == 0,
          "antialiasing between corners");
  Tensor x = node.single(0);
  for (const int64_t axis : {3, 2, 1, 0})
    x = resized_along(node, x, axis, axis >= 2 ? mode : nearest);
  return gpud::apply("copy", {x});
}

// Here an average leaves out the padding, and over a plane it counts that as zeros.
Tensor pooled_rows(const NodeReader& node) {
  const auto pool = [&](const Tensor& x) {
    return pooled(x, node.integer(0), {1, node.integer(1)}, {1, node.integer(2)},
                  {0, node.integer(3)});
  };
  Tensor result = pool(node.single(0));
  if (node.integer(0) == 0 || node.integer(3) == 0) return result;
  const Tensor shares =
      pool(node.tensors.table({1}).broadcast_to({1, 1, 1, node.source(0)->ne[0]}));
  return gpud::apply("where", {shares, result / shares, shares});
}

Tensor pooled_planes(const NodeReader& node) {
  return pooled(node.single(0), node.integer(0), pair_at(node, 1), pair_at(node, 3),
                pair_at(node, 5));
}

Tensor convolved(const NodeReader& node) {
  const bool is_depthwise = op_of(node.self) == "CONV_2D_DW";
  // ggml rounds the count of windows towards zero, so a lone one may stick out past the padding.
  Shape lacking;
  for (const size_t axis : {1, 0}) {
    const int64_t reach = (node.source(0)->ne[axis] - 1) * node.integer(4 + axis) + 1;
    const int64_t room = node.source(1)->ne[axis] + int64_t{2} * node.integer(2 + axis);
    lacking.push_back(std::max<int64_t>(reach - room, 0));
  }
  Tensor x = node.single(1);
  if (lacking != Shape{0, 0}) x = gpud::apply("pad", {x}, {{"after", lacking}});
  return gpud::apply("conv2d", {x, node.single(0)},
                     {{"stride", pair_at(node, 0)},
                      {"padding", pair_at(node, 2)},
                      {"dilation", pair_at(node, 4)},
                      {"groups", is_depthwise ? node.self->ne[2] : 1}});
}

}  // namespace gpud::ggml
