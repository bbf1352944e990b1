// Ops that take an image's pixels at places which they work out.

#include <algorithm>

#include "client/library/compositions/compositions.hpp"
#include "protocol/ops/families/windows.hpp"

namespace gpud::core::client {
namespace {

/// Window i runs from floor(i from / to) up to ceil((i + 1) from / to).
Value pooled_along(const Value& x, size_t axis, int64_t to, Op fold) {
  const int64_t from = x.extent(axis);
  if (from == 0) fail(ErrorKind::invalid, "cannot pool an axis of 0");
  require_countable(from);
  const DType wide = from > max_counted_extent / (to + 1) ? DType::i64 : DType::i32;
  const auto edges = [&](int64_t shift) {
    const Value scaled = x.counting(to).as(wide).expanded(1) * x.number(from) + x.number(shift);
    return apply(Op::floor_divide, {scaled, x.number(to)}).as(DType::i32);
  };
  const Value starts = edges(0);
  const Value ends = edges(from + to - 1);
  const Value places = starts + x.counting(divide_up(from, to) + 1);
  const Value pixels =
      apply(Op::take, {x, apply(Op::minimum, {places, ends - 1})}, {along(axis), unchecked()});
  if (fold == Op::max) return apply(Op::max, {pixels}, {along(axis + 1)});
  const size_t later = x.rank() - 1 - axis;
  const Value terms = where((places < ends).as_column(later), pixels, x.number(false));
  return apply(Op::sum, {terms}, {along(axis + 1)}) / (ends - starts).squeezed(1).as_column(later);
}

template <size_t sides, Op fold>
Value adaptive_pool(const Arguments& given) {
  families::require_images(given[0].shape(), sides);
  const Dims size =
      families::per_axis(given.attributes, AttributeKey::size, sides, std::nullopt, 1);
  const size_t first = given[0].rank() - sides;
  Dims window;
  for (size_t side = 0; side < sides; ++side) {
    const int64_t length = given[0].extent(first + side);
    if (length > 0 && length % size[side] == 0) window.push_back(length / size[side]);
  }
  if (window.size() == sides) {
    const Op op = fold == Op::max ? (sides == 1 ? Op::max_pool1d : Op::max_pool2d)
                                  : (sides == 1 ? Op::avg_pool1d : Op::avg_pool2d);
    return apply(op, given.inputs, {{AttributeKey::kernel_size, window}});
  }
  const DType dtype = fold == Op::max ? given[0].dtype() : float_dtype_of(given[0], given[0]);
  Value x = fold == Op::max ? given[0] : given[0].as(accumulator_of(dtype));
  for (size_t side = 0; side < sides; ++side) x = pooled_along(x, first + side, size[side], fold);
  return x.as(dtype);
}

// These have PyTorch's numbers.
enum Interpolation : uint8_t { bilinear, nearest, bicubic };
enum Padding : uint8_t { zeros, border, reflection };

int64_t mode_in(const Arguments& given, AttributeKey key) {
  const int64_t mode = given.attributes.integer(key, 0);
  if (mode < 0 || mode > 2)
    fail(ErrorKind::invalid, "'", info(key).name, "' is 0, 1 or 2, not ", mode);
  return mode;
}

/// One of the pixels of a side that a sample is made of.
struct Tap {
  Value place, is_inside, weight;
};

class Side {
 public:
  Side(const Arguments& given, size_t axis)
      : last_(static_cast<double>(given[0].extent(axis) - 1)),
        margin_(given.attributes.flag(AttributeKey::align_corners) ? 0 : 0.5),
        interpolation_(mode_in(given, AttributeKey::interpolation_mode)),
        padding_(mode_in(given, AttributeKey::padding_mode)) {}

  /// The coordinates run from -1 to 1.
  std::vector<Tap> taps_at(const Value& coordinates) const {
    Value at = (coordinates + 1) * (last_ / 2 + margin_) - margin_;
    if (interpolation_ != bicubic) at = padded(at);
    if (interpolation_ == nearest) return {tap(apply(Op::round, {at}), at.number(1.0))};
    const Value whole = apply(Op::floor, {at});
    const Value part = at - whole;
    const Value rest = at.number(1.0) - part;
    if (interpolation_ == bilinear) return {tap(whole, rest), tap(whole + 1, part)};
    const auto near = [](const Value& d) { return (d * 1.25 - 2.25) * d * d + 1; };
    return {tap(padded(whole - 1), part * rest * rest * -0.75), tap(padded(whole), near(part)),
            tap(padded(whole + 1), near(rest)), tap(padded(whole + 2), rest * part * part * -0.75)};
  }

 private:
  Value padded(const Value& at) const {
    const double span = last_ + 2 * margin_;
    if (padding_ == zeros) return at;
    if (padding_ == border || span == 0) return clipped(at, 0, last_);
    const Value phase = apply(Op::remainder, {at + margin_, at.number(2 * span)});
    return clipped(apply(Op::minimum, {phase, at.number(2 * span) - phase}) - margin_, 0, last_);
  }

  Tap tap(const Value& at, const Value& weight) const {
    const Value inside = clipped(at, 0, last_);
    return {inside.as(DType::i32), inside == at, weight};
  }

  double last_, margin_;
  int64_t interpolation_, padding_;
};

Value sampled(const Arguments& given) {
  const Dims shape = given[0].shape();
  const Dims grid = given[1].shape();
  if (shape.size() != 4 || grid.size() != 4 || grid[0] != shape[0] || grid[3] != 2 ||
      shape[2] * shape[3] == 0) {
    fail(ErrorKind::invalid,
         "needs images [n, c, h, w] with pixels and a grid [n, rows, columns, 2], not shapes ",
         shape, " and ", grid);
  }
  const DType dtype = float_dtype_of(given[0], given[0]);
  const DType working = accumulator_of(dtype);
  const Value planes = given[0].reshaped({shape[0], shape[1], shape[2] * shape[3]});
  const Value points = given[1].as(working).reshaped({grid[0], 1, grid[1] * grid[2], 2});
  const std::vector<Tap> columns = Side(given, 3).taps_at(points.sliced(3, 0, 1).squeezed(3));
  Value total = planes.number(0.0);
  for (const Tap& row : Side(given, 2).taps_at(points.sliced(3, 1).squeezed(3))) {
    for (const Tap& column : columns) {
      const Value places = row.place * planes.number(shape[3]) + column.place;
      const Value pixels = apply(Op::take_along_axis, {planes, places}, {unchecked()}).as(working);
      total = total + where(row.is_inside & column.is_inside, pixels * row.weight * column.weight,
                            planes.number(0.0));
    }
  }
  return total.as(dtype).reshaped({shape[0], shape[1], grid[1], grid[2]});
}

}  // namespace

std::vector<Composition> sampling_compositions() {
  return {
      {"adaptive_avg_pool1d", 1, "size", adaptive_pool<1, Op::sum>},
      {"adaptive_avg_pool2d", 1, "size", adaptive_pool<2, Op::sum>},
      {"adaptive_max_pool1d", 1, "size", adaptive_pool<1, Op::max>},
      {"adaptive_max_pool2d", 1, "size", adaptive_pool<2, Op::max>},
      {"grid_sample",
       2,
       "interpolation_mode padding_mode align_corners",
       sampled,
       0,
       {InputRole::value, InputRole::converted}},
  };
}

}  // namespace gpud::core::client
