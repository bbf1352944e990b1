#include "server/lowering/tallies.hpp"

#include "server/graph/reach.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {
namespace {

/// One thread adds a bin's terms in turn, so they are dealt into parts: always if bins are few, and
/// otherwise where that takes little room, since many indices may be equal.
Term usual_part(Term bins, Term count) {
  constexpr int64_t terms_in_bin = 128;
  constexpr int64_t quickly_added = 2048;
  constexpr int64_t worthwhile_parts = 8;
  const Term short_part = max(bins * 2, quickly_added);
  return min(bins * terms_in_bin, count >= short_part * worthwhile_parts ? short_part : count);
}

/// This bounds a launch's time where all the indices are equal.
Term longest_part(const Operand& terms, const Limits& limits) {
  const int64_t timely = 4 * std::min<int64_t>(limits.max_depth, 1 << 14);
  return min(min(longest_run(DType::i32, 1, limits),
                 longest_run(terms.dtype(), terms.view.strides.back(), limits)),
             timely);
}

}  // namespace

std::optional<Operand> tally(Builder& builder, DType dtype, Term bins, size_t axis,
                             const Operand& indices, const Operand& terms) {
  const size_t column_axes = terms.rank() - 1;
  if (column_axes + Tally::fixed_axes > max_rank) return std::nullopt;
  const Operand columns = terms.with_axis_last(axis);
  const Term count = indices.shape()[0];
  const Term length = min(longest_part(columns, builder.limits()), usual_part(bins, count));
  const int64_t parts = divide_up(count, length).pinned();
  // Each index is looked at once for every few thousand bins, and each part has all the bins' sums.
  if (parts > 1 && bins * parts > count * 2) return std::nullopt;
  const Operand dense =
      count == 1 || indices.view.strides[0] == 1 ? indices : builder.store(indices);

  Extents by_part = terms.shape().with(axis, bins);
  by_part.insert(0, parts);
  const Operand sums = builder.temporary(dtype, by_part);
  const auto add_parts = [&](int64_t first, int64_t number, Term each) {
    if (number == 0) return;
    const auto dealt = [&](const Operand& list) {
      const size_t last = list.rank() - 1;
      return list.part(last, length * first, each * number)
          .split(last, number, each)
          .expanded(last + 1, bins);
    };
    const Operand own_terms = dealt(columns);
    const Operand own_sums = sums.part(0, first, number).with_axis_last(axis + 1);
    builder.add(
        {.kind = Tally{dtype},
         .own = {dealt(dense).broadcast(own_terms.shape()), own_terms},
         .after = Elementwise::storing_result(
             own_sums.with_axis_moved(0, column_axes).expanded(column_axes + 2, each), dtype)});
  };
  const int64_t whole = (count / length).pinned();
  add_parts(0, whole, length);
  add_parts(whole, parts - whole, count % length);
  return parts > 1 ? sum_keeping_negative_zero(builder, sums.with_axis_last(0))
                   : sums.with(remove_axis(sums.view, 0));
}

}  // namespace gpud::core::server
