// Convolutions and pools. Both see an image's windows as one more view of it.

#include "protocol/ops/model_rules.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/pieces.hpp"

namespace gpud::core::server {
namespace {

/// With the axes [batch, channels, height, width].
Operand as_images(Operand x, const Windows& windows) {
  if (windows.size.size() == 1) x = x.expanded(x.rank() - 1);
  return x.rank() == 3 ? x.expanded(0) : x;
}

/// With the axes [batch, channels, window's row, window's column, row within it, column within it].
Operand windows_of(Planner& planner, const Operand& x, Windows windows, const Expression& border) {
  Operand images = as_images(x, windows);
  if (windows.size.size() == 1) {
    for (Dims* list : {&windows.size, &windows.stride, &windows.dilation, &windows.count})
      list->insert(0, 1);
    windows.padding.insert(0, 0);
  }
  if (windows.padding != Dims{0, 0}) {
    Dims shape = images.shape();
    for (const size_t side : {0, 1}) shape[2 + side] += 2 * windows.padding[side];
    const Operand padded = planner.temporary(border.dtype(), shape);
    pad_into(planner, padded, images, {0, 0, windows.padding[0], windows.padding[1]}, border);
    images = padded;
  }
  Operand result = images;
  for (const size_t side : {0, 1}) {
    const View within = images.part(2 + side, 0, windows.size[side], windows.dilation[side]).view;
    result = result.part(2 + side, 0, windows.count[side], windows.stride[side]);
    result.view.shape.push_back(within.shape[2 + side]);
    result.view.strides.push_back(within.strides[2 + side]);
  }
  return result;
}

/// A matmul of each group's weights with a copy of the windows, one to a column.
struct Convolution {
  Operand windows;              // as windows_of gives them
  Operand weights;              // [groups, outputs in a group, inputs to an output]
  std::optional<Operand> bias;  // [groups, outputs in a group, 1]
  Operand output;

  /// `piece` is of [batch, height, width].
  void plan(Planner& planner, const Piece& piece) const {
    const auto part = [&](const Operand& x) {
      return x.part(0, piece.first[0], piece.count[0])
          .part(2, piece.first[1], piece.count[1])
          .part(3, piece.first[2], piece.count[2]);
    };
    const Dims& sizes = weights.shape();
    const int64_t pixels = piece.count[1] * piece.count[2];
    const Operand columns = planner.reshaped(part(windows).with_axis_last(2).with_axis_last(2),
                                             {piece.count[0], sizes[0], sizes[2], pixels});

    const Dims shape{piece.count[0], sizes[0], sizes[1], pixels};
    const DType dtype = output.dtype();
    Expression result(
        Product{weights, columns, dtype, bias ? accumulator_of(dtype) : dtype, shape});
    if (bias) result = result + Expression(*bias).to(result.dtype());

    const Operand target = part(output);
    if (const std::optional<View> flat = reshape(target.view, shape)) {
      planner.assign(target.with(*flat), result);
    } else {
      planner.assign(target, planner.reshaped(planner.store(result), target.shape()));
    }
  }
};

}  // namespace

void plan_convolution(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  const Operand& weight = call.tensor(1);
  const Windows windows = convolution_windows(call.op, x.shape(), weight.shape(), call.attributes);
  const int64_t groups = call.attributes.integer(AttributeKey::groups, 1);
  const int64_t outputs = weight.shape()[0] / groups;
  const int64_t inputs = element_count(weight.shape()) / weight.shape()[0];

  Convolution convolution{.windows = windows_of(planner, x, windows, {false, call.output.dtype()}),
                          .weights = planner.reshaped(weight, {groups, outputs, inputs}),
                          .output = as_images(call.output, windows)};
  if (call.inputs.size() > 2)
    convolution.bias = call.tensor(2).split(0, groups, outputs).expanded(2);
  Dims pixels = convolution.output.shape();
  pixels.erase(1);
  in_pieces(planner, pixels, groups * inputs,
            [convolution, &planner](const Piece& piece) { convolution.plan(planner, piece); });
}

void plan_pool(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  const Windows windows = pool_windows(call.op, x.shape(), call.attributes);
  const Operand output = as_images(call.output, windows).expanded(4).expanded(4);
  const AxisSet within{AxisSet::only(4).bits | AxisSet::only(5).bits};
  if (call.op == Op::max_pool1d || call.op == Op::max_pool2d) {
    reduce_into(planner, Op::max, output,
                windows_of(planner, x, windows, extreme_of(x.dtype(), false)), within);
    return;
  }
  const Expression sums = reduce(planner, Op::sum, call.accumulator(),
                                 windows_of(planner, x, windows, {false, x.dtype()}), within);
  planner.assign(output, sums / sums.like(element_count(windows.size)));
}

}  // namespace gpud::core::server
