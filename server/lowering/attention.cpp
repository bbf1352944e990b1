// Attention a few queries at a time, so that the scores never exist all at once.

#include <cmath>

#include "server/lowering/attention_kernel.hpp"
#include "server/lowering/folds.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/pieces.hpp"

namespace gpud::core::server {
namespace {

Dims with_last_extent(Dims shape, int64_t extent) {
  shape[shape.size() - 1] = extent;
  return shape;
}

struct PiecewiseAttention : Heads {
  void plan(Planner& planner, const Piece& rows) const {
    const size_t last = output.rank() - 1;
    const Operand result = rows.of(output);
    int64_t keys = key.shape()[last - 1];
    if (causal_offset)
      keys = std::clamp<int64_t>(rows.first.back() + rows.count.back() + *causal_offset, 0, keys);
    if (keys == 0) {
      planner.assign(result, {false, dtype});
      return;
    }
    Piece columns = rows;
    columns.first[last - 1] = 0;
    columns.count[last - 1] = keys;

    // With room for all the keys, so that each piece reuses the memory of the one before.
    const auto room_for = [&](DType type) {
      return planner.temporary(type, with_last_extent(result.shape(), key.shape()[last - 1]))
          .part(last, 0, keys);
    };
    const Operand scores = room_for(accumulator_of(dtype));
    const Operand weights = room_for(dtype);
    planner.assign(scores, masked_scores(rows, columns));
    normalise(planner, weights, scores);
    planner.assign(result,
                   Expression(Product{weights, columns.of(value), dtype, dtype, result.shape()}));
  }

  Expression masked_scores(const Piece& rows, const Piece& columns) const {
    const Operand queries = rows.of(query);
    const Operand keys = columns.of(key);
    const int64_t count = columns.count.back();
    const Expression products(Product{queries, keys.with(transposed(keys.view)), dtype,
                                      accumulator_of(dtype),
                                      with_last_extent(queries.shape(), count)});
    Expression scores = products * products.like(scale);
    const Expression hidden = scores.like(-HUGE_VAL);
    if (mask) {
      const Expression part = rows.of(*mask).part(mask->rank() - 1, 0, count);
      scores = part.dtype() == DType::boolean ? where(part, scores, hidden)
                                              : scores + part.to(scores.dtype());
    }
    if (!causal_offset) return scores;
    const Expression ahead = Expression::counter({count}, {1}) -
                             Expression::counter({rows.count.back(), 1}, {1, 0}, rows.first.back());
    return where({Op::greater, {ahead, ahead.like(*causal_offset)}}, hidden, scores);
  }

  /// Softmax, except that a row of all -infinity gives zeros.
  static void normalise(Planner& planner, const Operand& weights, const Operand& scores) {
    const Folds folds(planner, scores.dtype(), AxisSet::only(scores.rank() - 1), weights,
                      {&scores, 1});
    const Expression top = folds.of(Op::max, scores);
    const Expression is_hidden(Op::equal, {top, top.like(-HUGE_VAL)});
    const Expression powers =
        folds.kept({Op::exp, {scores - where(is_hidden, top.like(0.0), top)}}, scores);
    const Expression total = folds.of(Op::sum, powers);
    planner.assign(weights, powers / where(total, total, total.like(1.0)));
  }
};

}  // namespace

void plan_attention(Planner& planner, const Call& call) {
  // A matrix gains an axis for its one head.
  const auto headed = [](const Operand& x) { return x.rank() == 2 ? x.expanded(0) : x; };
  const Operand output = headed(call.output);
  const size_t axis = output.rank() - 3;
  const int64_t key_heads =
      std::max(headed(call.tensor(1)).shape()[axis], headed(call.tensor(2)).shape()[axis]);
  const int64_t sharing = output.shape()[axis] / key_heads;

  const auto by_query = [&](const Operand& x, int64_t columns) {
    return x.broadcast(with_last_extent(output.shape(), columns)).split(axis, key_heads, sharing);
  };
  const auto by_key = [&](const Operand& x) {
    Dims shape = with_last_extent(output.shape(), x.shape().back());
    shape[axis] = key_heads;
    shape[axis + 1] = x.shape()[x.rank() - 2];
    return x.broadcast(shape).expanded(axis + 1, sharing);
  };
  const int64_t width = call.tensor(0).shape().back();
  const double usual_scale = 1 / std::sqrt(std::max<int64_t>(width, 1));
  Heads attention{.query = by_query(call.tensor(0), width),
                  .key = by_key(call.tensor(1)),
                  .value = by_key(call.tensor(2)),
                  .output = by_query(output, output.shape().back()),
                  .dtype = call.signature.operand_dtype,
                  .scale = call.attributes.real(AttributeKey::scale, usual_scale)};
  const int64_t keys = attention.key.shape()[axis + 2];
  if (call.inputs.size() > 3) attention.mask = by_query(call.tensor(3), keys);
  if (call.attributes.flag(AttributeKey::is_causal)) {
    attention.causal_offset = std::clamp(call.attributes.integer(AttributeKey::offset, 0),
                                         -max_counted_extent, max_counted_extent);
  }
  if (plan_attention_kernel(planner, attention)) return;
  // A query has a score and a weight for each key.
  in_pieces(planner, attention.output.shape().without_last(1), 2 * keys,
            [pieces = PiecewiseAttention{attention}, &planner](const Piece& rows) {
              pieces.plan(planner, rows);
            });
}

}  // namespace gpud::core::server
