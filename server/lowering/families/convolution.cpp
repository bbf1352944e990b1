// A matmul of each group's weights with a copy of the windows, one to a column.

#include "protocol/ops/families/convolution.hpp"

#include "server/lowering/image_windows.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/pieces.hpp"
#include "server/lowering/products.hpp"

namespace gpud::core::server {
namespace {

constexpr int64_t window_elements_per_piece = int64_t{1} << 23;

struct PiecewiseConvolution {
  Operand windows;              // as windows_of gives them
  Operand weights;              // [groups, outputs in a group, inputs to an output]
  std::optional<Operand> bias;  // [groups, outputs in a group, 1]
  Operand output;
  bool is_fast;

  /// `piece` is of [batch, height, width].
  void lower(Builder& builder, const Piece& piece) const {
    const auto part = [&](const Operand& x) {
      return x.part(0, piece.first[0], piece.count[0])
          .part(2, piece.first[1], piece.count[1])
          .part(3, piece.first[2], piece.count[2]);
    };
    const Extents& sizes = weights.shape();
    const Term pixels = piece.count[1] * piece.count[2];
    const Operand columns = builder.reshaped(part(windows).with_axis_last(2).with_axis_last(2),
                                             {piece.count[0], sizes[0], sizes[2], pixels});
    const Extents shape{piece.count[0], sizes[0], sizes[1], pixels};
    const DType dtype = output.dtype();
    const Operand target = part(output);
    const std::optional<Layout> flat = reshape(target.view, shape);
    const Operand result = flat ? target.with(*flat) : builder.temporary(dtype, shape);
    if (bias) {
      const Operand sums = builder.temporary(accumulator_of(dtype), shape);
      multiply(builder, sums, weights, columns, dtype, is_fast);
      builder.assign(result, sums + Expression(*bias).to(sums.dtype()));
    } else {
      multiply(builder, result, weights, columns, dtype, is_fast);
    }
    if (!flat) builder.assign(target, builder.reshaped(result, target.shape()));
  }
};

}  // namespace

void lower_convolution(Builder& builder, const Call& call) {
  const Operand weight = call.tensor(1);
  const auto windows = families::Convolution::windows(call.given());
  const int64_t groups = call.attributes->integer(AttributeKey::groups, 1);
  const Term outputs = weight.shape()[0] / groups;
  const Term inputs = element_count(weight.shape().with(0, 1));

  PiecewiseConvolution convolution{
      .windows = windows_of(builder, call.tensor(0), windows, {false, call.output.dtype()}),
      .weights = builder.reshaped(weight, {groups, outputs, inputs}),
      .output = as_images(call.output, windows),
      .is_fast = call.attributes->flag(AttributeKey::fast)};
  if (call.inputs.size() > 2)
    convolution.bias = call.tensor(2).split(0, groups, outputs).expanded(2);
  Extents pixels = convolution.output.shape();
  pixels.erase(1);
  in_pieces(builder, pixels, groups * inputs, window_elements_per_piece,
            [&](const Piece& piece) { convolution.lower(builder, piece); });
}

}  // namespace gpud::core::server
