#include "server/lowering/grouping.hpp"

#include "server/lowering/picks.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {
namespace {

Operand sums_of_rows(Builder& builder, const Expression& terms) {
  const Operand sums = reduce(builder, Op::sum, DType::i32, builder.store(terms), AxisSet::only(1));
  return sums.with(remove_axis(sums.view, 1));
}

/// 0, 1, 2 and so on, as a column and as a row.
Expression down(Term count) {
  return Expression::counter({count, 1}, {1, 0});
}

Expression along(Term count) {
  return Expression::counter({count}, {1});
}

}  // namespace

Grouping group_in_tiles(Builder& builder, const Operand& indices, const Operand& sources,
                        Term count, int64_t tile_rows) {
  const Term items = indices.shape()[0];
  const Expression index = indices;
  const Expression members = sums_of_rows(builder, {Op::equal, {index, down(count)}});
  const Expression tiles(Op::floor_divide,
                         {members + index.like(tile_rows - 1), index.like(tile_rows)});
  const Operand ends =
      sums_of_rows(builder, Expression(Op::less_equal, {along(count), down(count)}) * tiles);

  // An item follows the tiles of lower indices, and then the earlier items of its own.
  const Operand starts = builder.temporary(DType::i32, {items});
  take_into(builder, starts, builder.store((ends - tiles) * index.like(tile_rows)), 0, indices);
  const Expression is_equal(Op::equal, {index, indices.expanded(1)});
  const Expression is_earlier(Op::less, {along(items), down(items)});
  const Operand places = builder.store(starts + sums_of_rows(builder, is_equal * is_earlier));

  const Term most_tiles = min((items + count * (tile_rows - 1)) / tile_rows, items);
  const Operand sorted = builder.temporary(DType::i32, {most_tiles * tile_rows});
  builder.zero(sorted);
  scatter(builder, sorted, 0, places, sources);

  const Expression passed = sums_of_rows(builder, {Op::less_equal, {ends, down(most_tiles)}});
  const Expression is_needed(Op::less, {passed, index.like_integer(count)});
  return {places, sorted.split(0, most_tiles, tile_rows),
          builder.store(where(is_needed, passed, index.like_integer(-1)))};
}

}  // namespace gpud::core::server
