// Sorting and searching, and the ops whose shape depends on values.

#include "client/library/compositions/compositions.hpp"

namespace gpud::core::client {
namespace {

template <Op ranking>
Value sorted(const Arguments& given) {
  const size_t axis = given.attributes.axis(given[0].rank(), -1);
  const bool descends = given.attributes.flag(AttributeKey::descending);
  return apply(ranking, {given[0]},
               {along(axis),
                {AttributeKey::k, {given[0].extent(axis)}},
                {AttributeKey::largest, {descends ? 1 : 0}}});
}

/// In the order of a sort, where NaN is last.
Value is_before(const Value& a, const Value& b) {
  if (!a.is_float() && !b.is_float()) return a < b;
  return (a < b) | (apply(Op::isnan, {a}) < apply(Op::isnan, {b}));
}

/// For each value, how many of a sorted vector are before it, or else not after it. It is a binary
/// search, which settles one bit of all the counts at a time.
Value count_before(const Value& list, const Value& values, bool counts_equal) {
  const int64_t length = list.extent(0);
  Value counts = list.zeros(DType::i32, values.shape());
  int64_t bit = 1;
  while (bit <= length) bit *= 2;
  while ((bit /= 2) > 0) {
    const Value more = counts + list.number(bit);
    const Value last = apply(Op::take, {list, more - 1}, {unchecked()});
    const Value belongs =
        counts_equal ? apply(Op::logical_not, {is_before(values, last)}) : is_before(last, values);
    counts = where(belongs & (more <= list.number(length)), more, counts);
  }
  return counts;
}

Value insertion_points(const Arguments& given) {
  if (given[0].rank() != 1)
    fail(ErrorKind::invalid, "searches a vector, not shape ", given[0].shape());
  const Value counts = count_before(given[0], given[1], given.attributes.flag(AttributeKey::right));
  return counts.as(counts.index_dtype());
}

/// The elements of a vector where a vector of bool is true.
Value chosen(const Value& x, const Value& is_chosen) {
  const Value counts = apply(Op::cumulative_sum, {is_chosen},
                             {dtype_attribute(DType::i32), {AttributeKey::include_initial, {1}}});
  const int64_t count = counts.sliced(0, -1).read()[0];
  Value room = x.zeros(x.dtype(), {count});
  if (count == 0) return room;
  const Value places = where(is_chosen, counts.sliced(0, 0, -1), x.number(int64_t{-1}));
  return apply(Op::index_copy, {room, places, x}, {unchecked()});
}

Value nonzero_places(const Arguments& given) {
  const Value& x = given[0];
  const Dims& shape = x.shape();
  if (shape.empty()) fail(ErrorKind::invalid, "needs a dimension or more");
  const int64_t count = element_count(shape);
  Value rest = chosen(x.counting(count), x.as(DType::boolean).reshaped({count})).expanded(0);
  std::vector<Value> coordinates;
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    coordinates.insert(coordinates.begin(), apply(Op::remainder, {rest, x.number(shape[axis])}));
    rest = apply(Op::floor_divide, {rest, x.number(shape[axis])});
  }
  coordinates.insert(coordinates.begin(), rest);
  return apply(Op::concat, coordinates, {dtype_attribute(x.index_dtype())});
}

Value distinct_values(const Arguments& given) {
  Value ordered = sorted<Op::topk>({{given[0].flattened()}, {}});
  if (ordered.extent(0) == 0) return ordered;
  const Value differs = ordered.sliced(0, 1) != ordered.sliced(0, 0, -1);
  return chosen(ordered,
                apply(Op::pad, {differs, ordered.number(true)}, {{AttributeKey::before, {1}}}));
}

/// For each element of the result, the one that it repeats.
Value sources_of_repeats(const Value& repeats, int64_t length) {
  if (info(repeats.dtype()).category != Category::integer || repeats.rank() > 1)
    fail(ErrorKind::invalid, "the counts must be a vector of integers");
  const DType wide = repeats.index_dtype();
  Value counts = repeats.as(wide).broadcast({length});
  if (length == 0) return counts;
  const Value ends = apply(Op::cumulative_sum, {counts}, {dtype_attribute(wide)});
  // A total that has wrapped has fallen somewhere.
  const Value lowest = apply(Op::minimum, {counts, ends});
  const Dims found =
      apply(Op::concat, {apply(Op::min, {lowest}).expanded(0), ends.sliced(0, -1)}).read();
  if (found[0] < 0) fail(ErrorKind::invalid, "a count is negative, or they are too large");
  return count_before(ends, ends.counting(found[1]), true);
}

Value repeated(const Arguments& given) {
  const bool is_flat = !given.attributes.has(AttributeKey::axis);
  const Value x = is_flat ? given[0].flattened() : given[0];
  const size_t axis = given.attributes.axis(x.rank(), 0);
  if (!given[1].is_scalar())
    return apply(Op::take, {x, sources_of_repeats(given[1], x.extent(axis))}, {along(axis)});

  const auto* count = std::get_if<int64_t>(&*given[1].tensor().scalar);
  if (!count || given[1].tensor().trace)
    fail(ErrorKind::invalid, "the count must be an integer, and no argument of a program");
  const Value spaced = x.expanded(static_cast<int64_t>(axis) + 1);
  const Value copies = apply(Op::copy, {spaced.broadcast(spaced.shape().with(axis + 1, *count))});
  return copies.reshaped(x.shape().with(axis, x.extent(axis) * *count));
}

}  // namespace

std::vector<Composition> search_compositions() {
  return {
      {"sort", 1, "axis descending", sorted<Op::topk>},
      {"argsort", 1, "axis descending", sorted<Op::argtopk>},
      {"searchsorted", 2, "right", insertion_points},
      {"nonzero", 1, "", nonzero_places},
      {"unique_values", 1, "", distinct_values},
      {"repeat", 2, "axis", repeated, 0, {InputRole::value, InputRole::index}},
  };
}

}  // namespace gpud::core::client
