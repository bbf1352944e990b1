// The ops with which audio decoders make a signal longer.

#include <algorithm>

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

/// Adds up windows that start `stride` apart. Their axes are the channel, the window and the tap.
///
/// Cut into parts of one stride, they make a table whose diagonals are to be summed. Rows that are
/// padded, and then read as if one part shorter, each start one part later than the last.
Tensor overlapped(const Tensor& windows, int64_t count, int64_t taps, int64_t stride) {
  require(stride > 0, "such a stride");
  const auto with_after = [](const Tensor& x, const Shape& after) {
    return gpud::apply("pad", {x}, {{"after", after}});
  };
  const int64_t parts = (taps + stride - 1) / stride;
  Tensor table = with_after(windows, {parts * stride - taps}).reshape({-1, count, parts, stride});
  if (parts < count) table = table.permute({0, 2, 1, 3});
  const int64_t rows = std::min(parts, count);
  const int64_t length = (count + parts - 1) * stride;
  const Tensor skewed = with_after(table, {rows, 0})
                            .reshape({-1, rows * (length + stride)})
                            .slice(1, 0, rows * length);
  return sum(skewed.reshape({1, 1, -1, rows, length}), {3});
}

}  // namespace

Tensor signal_of_windows(const NodeReader& node) {
  const int64_t channels = node.integer(1);
  const int64_t taps = node.source(0)->ne[0] / channels;
  const Tensor windows = node.single(0).reshape({-1, channels, taps}).permute({1, 0, 2});
  return overlapped(windows, node.source(0)->ne[1], taps, node.integer(0))
      .slice(3, node.integer(2), node.integer(2) + node.self->ne[0]);
}

Tensor transposed_convolution(const NodeReader& node) {
  require(node.integer(1) == 0 && node.integer(2) == 1, "padding or dilation");
  const int64_t taps = node.source(0)->ne[0];
  const Tensor filters = node.single(0).reshape({node.source(0)->ne[2], -1});
  const Tensor signal = node.single(1).squeeze(0).squeeze(0).permute({1, 0});
  const Tensor windows =
      matmul(signal, filters).reshape({-1, node.self->ne[1], taps}).permute({1, 0, 2});
  return overlapped(windows, node.source(1)->ne[0], taps, node.integer(0))
      .slice(3, 0, node.self->ne[0]);
}

}  // namespace gpud::ggml
