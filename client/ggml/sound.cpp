// The ops with which audio decoders make a signal longer.

#include "nodes.hpp"

namespace gpud::ggml {

Tensor signal_of_windows(const NodeReader& node) {
  const int64_t channels = node.integer(1);
  const int64_t taps = node.source(0)->ne[0] / channels;
  const Tensor windows =
      node.single(0).reshape({1, 1, -1, channels, taps}).permute({0, 1, 3, 2, 4});
  return gpud::apply("overlap_add", {windows}, {{"stride", node.integer(0)}})
      .slice(3, node.integer(2), node.integer(2) + node.self->ne[0]);
}

Tensor transposed_convolution(const NodeReader& node) {
  return gpud::apply("conv_transpose1d", {node.single(1).squeeze(0), node.single(0).squeeze(0)},
                     {{"stride", node.integer(0)},
                      {"padding", node.integer(1)},
                      {"dilation", node.integer(2)}})
      .expand_dims(0);
}

}  // namespace gpud::ggml
