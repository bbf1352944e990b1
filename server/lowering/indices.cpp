#include "server/lowering/indices.hpp"

#include "kernels/tasks/axes.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {
namespace {

/// The host looks through so many indices sooner than a device would find the first bad one.
constexpr int64_t most_reported = 4096;

/// Up to so many indices are compared in pairs to find equal ones.
constexpr int64_t most_paired = 256;

bool is_checked(const Call& call, Term extent) {
  return call.attributes->flag(AttributeKey::check_indices, true) || extent == 0;
}

/// The low word and, for i64, the high one, since a device may not compute with that type.
std::vector<Expression> words_of(const Operand& indices) {
  if (indices.dtype() == DType::u32 || indices.dtype() == DType::u64) {
    // Wrapping would make a large one count from the end.
    const Expression index = indices;
    return {Expression(Op::minimum, {index, index.like_integer(INT32_MAX)}).to(DType::i32)};
  }
  if (indices.dtype() != DType::i64) return {Expression(indices).to(DType::i32)};
  const Operand both = indices.in_parts(DType::i32, 0);
  return {both.at(0, 0), both.at(0, 1)};
}

/// Counted from 0. It is in range only if the index is good.
Expression resolved(const std::vector<Expression>& words, Term extent) {
  const Expression& low = words[0];
  const Expression is_negative(Op::less, {low, low.like(false)});
  Expression index = low + is_negative * low.like_integer(extent);
  if (words.size() == 1) return index;
  const Expression is_too_wide = words[1] + is_negative;
  return where(is_too_wide, low.like_integer(-1), index);
}

/// In one of the dtypes that a report holds.
Expression as_reported(const Operand& indices) {
  return size_of(indices.dtype()) < 4 ? Expression(indices).to(DType::i32) : Expression(indices);
}

/// Stores `value`, in the launch that reports all the indices.
Operand reporting_all(Builder& builder, const Operand& indices, Term extent,
                      const Expression& value) {
  const Expression reported = as_reported(indices);
  const Operand room = builder.report(reported.dtype(), indices.shape(), extent);
  Operand result = builder.temporary(DType::i32, indices.shape());
  builder.assign_together({{room, reported}, {result, value}});
  return result;
}

/// Reports the first bad one of a vector, or else the last.
void report_first_suspect(Builder& builder, const Operand& indices, Term extent) {
  const Term count = indices.shape()[0];
  require_countable(count);
  const Expression index = resolved(words_of(indices), extent);
  const Expression is_good = Expression(Op::greater_equal, {index, index.like(false)}) *
                             Expression(Op::less, {index, index.like_integer(extent)});
  const Expression candidates =
      where(is_good, index.like_integer(count - 1), Expression::counter({count}, {1}));
  const Operand position =
      reduce(builder, Op::min, DType::i32, builder.store(candidates), AxisSet::all(1));
  const Expression reported = as_reported(indices.expanded(0));
  gather(builder, builder.report(reported.dtype(), {1}, extent), reported, position);
}

/// Stores `finish` of the resolved indices, and reports them.
template <class Finish>
Operand checked(Builder& builder, const Operand& given, Term extent, const Finish& finish) {
  if (given.view.empty()) return builder.temporary(DType::i32, given.shape());
  // Without these axes, ops that see the same indices in other shapes share their check.
  Operand indices = given;
  for (size_t axis = given.rank(); axis-- > 0;) {
    if (indices.rank() > 1 && given.shape()[axis] == 1)
      indices.view = remove_axis(indices.view, axis);
  }
  const Term count = element_count(indices.shape());
  const Expression value = finish(resolved(words_of(indices), extent));
  const bool are_few = count <= most_reported;
  const Operand result =
      are_few ? reporting_all(builder, indices, extent, value) : builder.store(value);
  if (!are_few) report_first_suspect(builder, builder.reshaped(indices, {count}), extent);
  return result.with(contiguous_view(DType::i32, given.shape()));
}

/// For each of a vector of indices, the position of the last that equals it.
Operand last_of_equals(Builder& builder, const Operand& indices, Term extent) {
  const Term count = indices.shape()[0];
  const Expression positions = Expression::counter({count}, {1});
  if (count <= most_paired) {
    const Expression is_equal(Op::equal, {indices.expanded(1), indices});
    const Operand last =
        reduce(builder, Op::max, DType::i32, builder.store(is_equal * positions), AxisSet::only(1));
    return last.with(remove_axis(last.view, 1));
  }
  // Only the entries that the indices name are ever touched.
  const Operand owners = builder.temporary(DType::i32, {extent});
  const Operand in_range = builder.store(clipped(indices, extent));
  scatter(builder, owners, 0, in_range, builder.store(positions.like(false)).broadcast({count}));
  scatter(builder, owners, 0, in_range, builder.store(positions), {.keeps_greatest = true});
  Operand last = builder.temporary(DType::i32, {count});
  take_into(builder, last, owners, 0, in_range);
  return last;
}

}  // namespace

Expression clipped(const Expression& indices, Term extent) {
  return {Op::clip, {indices, indices.like(false), indices.like_integer(extent - 1)}};
}

Operand indices_in_range(Builder& builder, const Call& call, Term extent) {
  const Operand given = call.tensor(1);
  const Operand distinct = given.with(without_repeats(given.view));
  const auto clip = [&](const Expression& indices) { return clipped(indices, extent); };
  return (is_checked(call, extent) ? checked(builder, distinct, extent, clip)
                                   : builder.store(clip(distinct)))
      .broadcast(given.shape());
}

Indices indices_for_gather(Builder& builder, const Call& call, Term extent) {
  const Operand given = call.tensor(1);
  // A CPU's launch costs less than resolving each index again wherever it is used.
  if (builder.limits().picks_in_order || call.output.view.empty() || extent == 0)
    return indices_in_range(builder, call, extent);
  if (!is_checked(call, extent)) return {{.clips = true}, {given}};
  const Layout distinct = without_repeats(given.view);
  const bool fit_a_report = (given.dtype() == DType::i32 || given.dtype() == DType::i64) &&
                            element_count(distinct.shape) <= most_reported &&
                            is_contiguous(distinct);
  if (!fit_a_report) return indices_in_range(builder, call, extent);
  const Operand room = builder.report(given.dtype(), distinct.shape, extent);
  return {{.clips = true, .reports = true}, {given, room.broadcast(given.shape())}};
}

Operand indices_with_repeats(Builder& builder, const Call& call, Term extent) {
  return is_checked(call, extent) ? checked(builder, call.tensor(1), extent, std::identity())
                                  : call.tensor(1);
}

Operand indices_for_scatter(Builder& builder, const Call& call, Term extent) {
  Operand indices = indices_with_repeats(builder, call, extent);
  if (!is_checked(call, extent) || indices.shape()[0] <= 1 || extent == 0) return indices;
  const Expression positions = Expression::counter(indices.shape(), {1});
  const Expression is_last(Op::equal, {last_of_equals(builder, indices, extent), positions});
  return builder.store(where(is_last, indices, positions.like_integer(-1)));
}

}  // namespace gpud::core::server
