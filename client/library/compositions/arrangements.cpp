// Ops that make a pattern, or move elements by one.

#include <algorithm>

#include "client/library/compositions/compositions.hpp"
#include "protocol/ops/families/pad.hpp"
#include "protocol/ops/families/windows.hpp"

namespace gpud::core::client {
namespace {

Value rolled_along(const Value& x, size_t axis, int64_t shift) {
  const int64_t length = std::max<int64_t>(x.extent(axis), 1);
  const int64_t first = length - (shift % length + length) % length;
  return apply(Op::concat, {x.sliced(axis, first), x.sliced(axis, 0, first)}, {along(axis)});
}

Value rolled(const Arguments& given) {
  const Dims shifts = given.attributes.list(AttributeKey::shift);
  const bool is_flat = !given.attributes.has(AttributeKey::axis);
  const Dims axes = given.attributes.list(AttributeKey::axis, Dims{0});
  if (shifts.size() != 1 && shifts.size() != axes.size())
    fail(ErrorKind::invalid, "needs one shift, or one for each axis, not ", shifts);
  Value x = is_flat ? given[0].flattened() : apply(Op::copy, {given[0]});
  for (size_t i = 0; i < axes.size(); ++i)
    x = rolled_along(x, resolve_axis(axes[i], x.rank()), shifts[shifts.size() == 1 ? 0 : i]);
  return is_flat ? x.reshaped(given[0].shape()) : x;
}

Value tiled(const Arguments& given) {
  const Dims counts = given.attributes.list(AttributeKey::repetitions);
  Value x = given[0];
  while (x.rank() < counts.size()) x = x.expanded(0);
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 1) continue;
    const size_t axis = x.rank() - counts.size() + i;
    const Value spaced = x.expanded(static_cast<int64_t>(axis));
    const Value copies = spaced.broadcast(spaced.shape().with(axis, counts[i]));
    x = copies.reshaped(x.shape().with(axis, x.extent(axis) * counts[i]));
  }
  return apply(Op::copy, {x});
}

/// Compares each element's column less its row with the attribute `k`.
Value diagonals(const Arguments& given, Op comparison, int64_t rows, int64_t columns) {
  const Value& like = given[0];
  const int64_t k = std::clamp(given.attributes.integer(AttributeKey::k, 0), -rows, columns);
  return apply(comparison,
               {like.counting(columns) - like.counting(rows).expanded(1), like.number(k)});
}

template <Op comparison>
Value triangle(const Arguments& given) {
  const Value& x = given[0];
  if (x.rank() < 2) fail(ErrorKind::invalid, "needs two dimensions or more, not shape ", x.shape());
  const Value keeps = diagonals(given, comparison, x.extent(x.rank() - 2), x.extent(x.rank() - 1));
  return where(keeps, x, x.number(false));
}

Value diagonal_matrix(const Arguments& given) {
  const Dims shape = given.attributes.list(AttributeKey::shape);
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0)
    fail(ErrorKind::invalid, "needs the shape of a matrix, not ", shape);
  const Value value = given[0].as(given.attributes.dtype().value_or(DType::f32));
  return where(diagonals(given, Op::equal, shape[0], shape[1]), value, value.number(false));
}

// A weighted mean of the ends meets both exactly, and cannot overflow between them.
Value evenly_spaced(const Arguments& given) {
  const int64_t count = given.attributes.integer(AttributeKey::size);
  if (count < 0) fail(ErrorKind::invalid, "cannot make ", count, " numbers");
  const DType dtype = given.attributes.dtype().value_or(DType::f32);
  const bool is_float = info(dtype).category == Category::floating;
  const DType exact = is_float ? accumulator_of(dtype) : DType::f64;
  const bool has_end = given.attributes.flag(AttributeKey::endpoint, true);
  const auto steps = static_cast<double>(std::max<int64_t>(has_end ? count - 1 : count, 1));
  const Value done = given[0].counting(count).as(exact);
  const Value left = done.number(steps) - done;
  const Value start = given[0].as(exact);
  const Value stop = given[1].as(exact);
  if (is_float) return (start * (left / steps) + stop * (done / steps)).as(dtype);
  return apply(Op::floor_divide, {start * left + stop * done, done.number(steps)}).as(dtype);
}

enum class Border : uint8_t { reflection, replication, circular };

/// The `width` elements that go before an axis.
Value border_before(const Value& x, size_t axis, int64_t width, Border kind) {
  const int64_t length = x.extent(axis);
  const int64_t most = kind == Border::reflection                ? length - 1
                       : kind == Border::circular || length == 0 ? length
                                                                 : width;
  if (width > std::max<int64_t>(most, 0))
    fail(ErrorKind::invalid, "a width of ", width, " is too much for an axis of ", length);
  if (kind == Border::reflection) return x.sliced(axis, 1, width + 1).reversed(axis);
  if (kind == Border::circular || length == 0) return x.sliced(axis, length - width);
  return x.sliced(axis, 0, 1).broadcast(x.shape().with(axis, width));
}

/// Before and after each axis: as they are given, or as a convolution with such windows would pad.
std::pair<Dims, Dims> border_widths(const Value& x, const Attributes& attributes) {
  const bool is_for_windows = attributes.has(AttributeKey::kernel_size);
  attributes.check_keys(is_for_windows ? "kernel_size stride padding dilation same"
                                       : "before after");
  if (!is_for_windows) {
    return {families::Pad::widths(attributes, AttributeKey::before, x.rank()),
            families::Pad::widths(attributes, AttributeKey::after, x.rank())};
  }
  const size_t sides = attributes.list(AttributeKey::kernel_size).size();
  families::require_images(x.shape(), sides);
  const Dims size =
      families::per_axis(attributes, AttributeKey::kernel_size, sides, std::nullopt, 1);
  const families::Windows<Dims> windows(x.shape(), size, {1}, attributes);
  const Dims none = Dims::filled(x.rank(), 0);
  return {none.with_last(windows.before), none.with_last(windows.after)};
}

template <Border kind>
Value padded(const Arguments& given) {
  Value x = given[0];
  const auto [before, after] = border_widths(x, given.attributes);
  if (before == after && before == Dims::filled(x.rank(), 0)) return apply(Op::copy, {x});
  for (size_t axis = x.rank(); axis-- > 0;) {
    if (before[axis] + after[axis] == 0) continue;
    const Value last = border_before(x.reversed(axis), axis, after[axis], kind).reversed(axis);
    x = apply(Op::concat, {border_before(x, axis, before[axis], kind), x, last}, {along(axis)});
  }
  return x;
}

}  // namespace

std::vector<Composition> arrangement_compositions() {
  constexpr std::string_view of_borders = "before after kernel_size stride padding dilation same";
  return {
      {"roll", 1, "shift axis", rolled},
      {"tile", 1, "repetitions", tiled},
      {"tril", 1, "k", triangle<Op::less_equal>},
      {"triu", 1, "k", triangle<Op::greater_equal>},
      {"eye", 1, "shape k dtype", diagonal_matrix},
      {"linspace", 2, "size endpoint dtype", evenly_spaced},
      {"reflection_pad", 1, of_borders, padded<Border::reflection>},
      {"replication_pad", 1, of_borders, padded<Border::replication>},
      {"circular_pad", 1, of_borders, padded<Border::circular>},
  };
}

}  // namespace gpud::core::client
