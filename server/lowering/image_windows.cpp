#include "server/lowering/image_windows.hpp"

#include "server/graph/reach.hpp"
#include "server/lowering/padding.hpp"

namespace gpud::core::server {
namespace {

// Within these, no coordinate overflows, and the CPU's patch of an image stays small.
constexpr int64_t longest_stride = 64;
constexpr int64_t most_spanned_pixels = 1 << 16;

}  // namespace

ImageWindows::ImageWindows(const Windows& given)
    : Windows(given), has_one_side_(given.size.size() == 1) {
  if (!has_one_side_) return;
  for (Extents* list : {&size, &count}) list->insert(0, 1);
  for (Dims* list : {&stride, &dilation}) list->insert(0, 1);
  for (Extents* list : {&before, &after}) list->insert(0, 0);
}

Operand ImageWindows::as_images(Operand x) const {
  if (has_one_side_) x = x.expanded(x.rank() - 1);
  return x.rank() == 3 ? x.expanded(0) : x;
}

Operand ImageWindows::view_of(Builder& builder, const Operand& images,
                              const Expression& border) const {
  Extents shape = images.shape();
  for (const size_t side : {0, 1}) {
    const Term reach = (count[side] - 1) * stride[side] + (size[side] - 1) * dilation[side] + 1;
    shape[2 + side] = max(before[side] + shape[2 + side], reach);
  }
  Operand padded = images;
  if (shape != images.shape()) {
    padded = builder.temporary(border.dtype(), shape);
    pad_into(builder, padded, images, {0, 0, before[0].pinned(), before[1].pinned()}, border);
  }
  Operand result = padded;
  for (const size_t side : {0, 1}) {
    const Layout within = padded.part(2 + side, 0, size[side], dilation[side]).view;
    result = result.part(2 + side, 0, count[side], stride[side]);
    result.view.shape.push_back(within.shape[2 + side]);
    result.view.strides.push_back(within.strides[2 + side]);
  }
  return result;
}

bool ImageWindows::suit_a_task(const Operand& images, Term channels, const Limits& limits) const {
  if (images.view.empty() || accumulator_of(images.dtype()) != DType::f32 ||
      stride[0] * stride[1] > longest_stride) {
    return false;
  }
  Term spanned = 1;
  for (const size_t side : {0, 1}) {
    const Term reach = (size[side] - 1) * dilation[side] + 1 + before[side];
    spanned *= min(reach, most_spanned_pixels + 1);
  }
  const Layout at_once = images.part(0, 0, 1).part(1, 0, channels).view;
  return spanned <= most_spanned_pixels &&
         channels * element_count(size) <=
             std::min(longest_whole_depth(limits), longest_dense_run(limits)) &&
         footprint(at_once).size() <= static_cast<int64_t>(max_span(images.dtype(), limits) / 2);
}

void ImageWindows::fold(Builder& builder, Window kind, const Operand& sums, const Operand& images,
                        const std::optional<Operand>& weights) const {
  const Extents& shape = sums.shape();
  for (const size_t side : {0, 1})
    kind.sides.at(side) = {-before[side].pinned(), stride[side], dilation[side]};
  const auto over_pixels = [&](const Operand& x) {
    return x.expanded(Window::row_axis, shape[Window::row_axis])
        .expanded(Window::column_axis, shape[Window::column_axis]);
  };
  Node node{.kind = kind,
            .own = {over_pixels(images.expanded(Window::output_axis, shape[Window::output_axis]))}};
  if (weights) node.own.push_back(over_pixels(weights->expanded(0, shape[0])));
  Operand results = sums;
  for (const Term extent : {images.shape()[2], size[0], size[1]})
    results = results.expanded(results.rank(), extent);
  node.after = Elementwise::storing_result(results, sums.dtype());
  builder.add(std::move(node));
}

}  // namespace gpud::core::server
