// Resizing one side at a time, by gathers whose indices the host works out exactly.

#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"

namespace gpud::core::server {
namespace {

/// Where an output pixel's centre lies in the input: at `index`, and `fraction` toward the next.
struct Sample {
  int64_t index;
  double fraction;
};

Sample sample_at(int64_t pixel, int64_t from, int64_t to, bool aligns_corners) {
  const int64_t numerator =
      aligns_corners ? pixel * (from - 1) : std::max<int64_t>((2 * pixel + 1) * from - to, 0);
  const int64_t denominator = aligns_corners ? std::max<int64_t>(to - 1, 1) : 2 * to;
  return {numerator / denominator,
          static_cast<double>(numerator % denominator) / static_cast<double>(denominator)};
}

void resize_side(Builder& builder, const Call& call, const Operand& output, const Operand& x,
                 size_t axis) {
  const int64_t from = x.shape()[axis].pinned();
  const int64_t to = output.shape()[axis].pinned();
  if (call.op == Op::upsample_nearest2d) {
    take_into(builder, output, x, axis, builder.table(DType::i32, to, {from}, [=](int64_t pixel) {
      return pixel * from / to;
    }));
    return;
  }
  const DType dtype = call.accumulator();
  const bool aligns_corners = call.attributes->flag(AttributeKey::align_corners);
  const auto sample = [=](int64_t pixel) { return sample_at(pixel, from, to, aligns_corners); };
  const auto neighbours = [&](int64_t side) {
    const auto index = [=](int64_t pixel) {
      return std::min(sample(pixel).index + side, from - 1);
    };
    const Operand pixels = builder.temporary(x.dtype(), output.shape());
    take_into(builder, pixels, x, axis,
              builder.table(DType::i32, to, {from, aligns_corners, side}, index));
    return Expression(pixels).to(dtype);
  };
  Operand fractions = builder.table(dtype, to, {from, aligns_corners},
                                    [=](int64_t pixel) { return sample(pixel).fraction; });
  if (axis + 1 < x.rank()) fractions = fractions.expanded(1);
  const Expression before = neighbours(0);
  const Expression after = neighbours(1);
  builder.assign(output, before * (before.like(1.0) - fractions) + after * fractions);
}

}  // namespace

void lower_resize(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const Extents& target = call.output.shape();
  // The side that grows less goes first, so the image in between is no larger than both ends.
  size_t first = x.rank() - 2;
  size_t second = x.rank() - 1;
  if (target[first] * x.shape()[second] > x.shape()[first] * target[second])
    std::swap(first, second);
  const Operand between =
      builder.temporary(call.op == Op::upsample_nearest2d ? x.dtype() : call.accumulator(),
                        x.shape().with(first, target[first]));
  resize_side(builder, call, between, x, first);
  resize_side(builder, call, call.output, between, second);
}

}  // namespace gpud::core::server
