#include "protocol/ops/families/pool.hpp"

#include "server/lowering/image_windows.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {
namespace {

/// Threads share a larger window, in a reduction.
constexpr int64_t most_pixels_for_one_thread = 256;

/// The output is images.
void fold_into(Builder& builder, const ImageWindows& windows, Op op, const Operand& output,
               const Operand& images) {
  const bool is_whole = element_count(windows.count) == 1;
  if (!is_whole && element_count(windows.size) <= most_pixels_for_one_thread &&
      windows.suit_a_task(images, 1, builder.limits())) {
    windows.fold(builder, {op == Op::max ? Window::Fold::maximum : Window::Fold::sum},
                 output.expanded(2), images.expanded(2));
    return;
  }
  const DType dtype = images.dtype();
  const Expression border = op == Op::max ? extreme_of(dtype, false) : Expression(false, dtype);
  reduce_into(builder, op, output.expanded(4).expanded(4), windows.view_of(builder, images, border),
              {AxisSet::only(4).bits | AxisSet::only(5).bits});
}

/// How many pixels of each window count, along one side.
Expression counted_along(const ImageWindows& windows, size_t side, Term length, bool has_padding) {
  const Term least = has_padding ? Term() : windows.before[side];
  const Term end = windows.before[side] + length + (has_padding ? windows.after[side] : Term());
  const Term count = windows.count[side];
  Expression size(Literal::integer(windows.size[side]), DType::i32);
  if (least == 0 && (count - 1) * windows.stride[side] + windows.size[side] <= end) return size;
  require_countable(end);
  const Expression start = side == 0 ? Expression::counter({count, 1}, {windows.stride[side], 0})
                                     : Expression::counter({count}, {windows.stride[side]});
  return Expression(Op::minimum, {start + size, size.like_integer(end)}) -
         Expression(Op::maximum, {start, size.like_integer(least)});
}

}  // namespace

void lower_pool(Builder& builder, const Call& call) {
  const ImageWindows windows(families::Pool::windows(call.given()));
  const Operand images = windows.as_images(call.tensor(0));
  const Operand output = windows.as_images(call.output);
  if (call.op == Op::max_pool1d || call.op == Op::max_pool2d)
    return fold_into(builder, windows, Op::max, output, images);

  const Operand sums = builder.temporary(call.accumulator(), output.shape());
  fold_into(builder, windows, Op::sum, sums, images);
  const bool has_padding = call.attributes->flag(AttributeKey::count_include_pad, true);
  const auto counted = [&](size_t side) {
    return counted_along(windows, side, images.shape()[2 + side], has_padding).to(sums.dtype());
  };
  builder.assign(output, sums / (counted(0) * counted(1)));
}

}  // namespace gpud::core::server
