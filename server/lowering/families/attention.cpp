// Attention where no kernel takes it: a few queries at a time, so that the scores never exist all
// at once.

#include <cmath>

#include "server/lowering/attention_kernel.hpp"
#include "server/lowering/folds.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/pieces.hpp"
#include "server/lowering/products.hpp"

namespace gpud::core::server {
namespace {

constexpr int64_t scores_per_piece = int64_t{1} << 22;

struct PiecewiseAttention : Heads {
  void lower(Builder& builder, const Piece& rows) const {
    const size_t last = output.rank() - 1;
    const Operand result = rows.of(output);
    Term keys = key.shape()[last - 1];
    if (causal_offset)
      keys = min(max(rows.first.back() + rows.count.back() + *causal_offset, 0), keys);
    if (keys == 0) {
      builder.zero(result);
      return;
    }
    const Piece columns{rows.first.with_last({0}), rows.count.with_last({keys})};
    const auto room_for = [&](DType type) {
      return builder.aligned_temporary(type, result.shape().with_last({keys}));
    };
    const Operand products = room_for(accumulator_of(dtype));
    multiply(builder, products, rows.of(query), columns.of(key).turned(), dtype);
    const Operand scores = room_for(accumulator_of(dtype));
    builder.assign(scores, masked(products, rows));
    const Operand weights = room_for(dtype);
    normalise(builder, weights, scores, rows);
    multiply(builder, result, weights, columns.of(value), dtype);
  }

  Expression masked(const Expression& products, const Piece& rows) const {
    const Term keys = products.shape().back();
    Expression scores = products * products.like(scale);
    if (cap != 0) scores = scores.like(cap) * Expression(Op::tanh, {scores / scores.like(cap)});
    const Expression hidden = scores.like(-HUGE_VAL);
    if (mask) {
      const Expression part = rows.of(*mask).part(mask->rank() - 1, 0, keys);
      scores = part.dtype() == DType::boolean ? where(part, scores, hidden)
                                              : scores + part.to(scores.dtype());
    }
    if (!causal_offset) return scores;
    const Expression ahead = Expression::counter({keys}, {1}) -
                             Expression::counter({rows.count.back(), 1}, {1, 0}, rows.first.back());
    return where({Op::greater, {ahead, ahead.like(*causal_offset)}}, hidden, scores);
  }

  /// Softmax, except that a row of all -infinity gives zeros.
  void normalise(Builder& builder, const Operand& weights, const Operand& scores,
                 const Piece& rows) const {
    std::vector inputs{scores};
    if (sinks) inputs.push_back(rows.of(*sinks));
    const Folds folds(builder, scores.dtype(), AxisSet::only(scores.rank() - 1), weights, inputs);
    const Expression sink = Expression(inputs.back()).to(scores.dtype());
    Expression top = folds.of(Op::max, scores);
    if (sinks) top = {Op::maximum, {top, sink}};
    const Expression level = where({Op::equal, {top, top.like(-HUGE_VAL)}}, top.like(0.0), top);
    const Expression powers = folds.kept({Op::exp, {scores - level}});
    Expression total = folds.of(Op::sum, powers);
    if (sinks) total = total + Expression(Op::exp, {sink - level});
    builder.assign(weights, powers / where(total, total, total.like(1.0)));
  }
};

double scale_of(const Call& call) {
  if (call.attributes->has(AttributeKey::scale))
    return call.attributes->real(AttributeKey::scale, 1);
  return 1 / std::sqrt(std::max<int64_t>(call.inputs[0].view.shape.back().pinned(), 1));
}

}  // namespace

void lower_attention(Builder& builder, const Call& call) {
  // A matrix gains an axis for its one head.
  const auto headed = [](const Operand& x) { return x.rank() == 2 ? x.expanded(0) : x; };
  const Operand output = headed(call.output);
  const size_t axis = output.rank() - 3;
  const Term key_heads =
      std::max(headed(call.tensor(1)).shape()[axis], headed(call.tensor(2)).shape()[axis]);
  const Term sharing = (output.shape()[axis] / key_heads).pinned();

  const auto by_query = [&](const Operand& x, Term columns) {
    return x.broadcast(output.shape().with_last({columns})).split(axis, key_heads, sharing);
  };
  const auto by_key = [&](const Operand& x) {
    const Extents shape =
        output.shape().with_last({key_heads, x.shape()[x.rank() - 2], x.shape().back()});
    return x.broadcast(shape).expanded(axis + 1, sharing);
  };
  PiecewiseAttention attention{{.query = by_query(call.tensor(0), call.tensor(0).shape().back()),
                                .key = by_key(call.tensor(1)),
                                .value = by_key(call.tensor(2)),
                                .output = by_query(output, output.shape().back()),
                                .dtype = call.operand_dtype,
                                .scale = scale_of(call),
                                .cap = call.attributes->real(AttributeKey::softcap, 0),
                                .is_fast = call.attributes->flag(AttributeKey::fast)}};
  const Term keys = attention.key_count();
  if (call.inputs.size() > 3) attention.mask = by_query(call.tensor(3), keys);
  if (call.inputs.size() > 4)
    attention.sinks = by_query(call.tensor(4).expanded(call.tensor(4).rank()), 1);
  if (call.attributes->flag(AttributeKey::is_causal)) {
    attention.causal_offset = std::clamp(call.attributes->integer(AttributeKey::offset, 0),
                                         -max_counted_extent, max_counted_extent);
  }
  if (attend_in_one_kernel(builder, attention)) return;
  attention.key = decoded_cache(builder, attention.key);
  attention.value = decoded_cache(builder, attention.value);
  in_pieces(builder, attention.output.shape().without_last(1), keys, scores_per_piece,
            [&](const Piece& rows) { attention.lower(builder, rows); });
}

}  // namespace gpud::core::server
