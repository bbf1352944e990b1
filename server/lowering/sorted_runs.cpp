// Threads that added to one place would do so in an order that timing decides. So the terms are
// sorted by index, and each run of equal ones gets its running sums, of which the last is added.

#include "server/lowering/sorted_runs.hpp"

#include "server/lowering/indices.hpp"
#include "server/lowering/picks.hpp"
#include "server/lowering/sorting.hpp"

namespace gpud::core::server {
namespace {

/// One kernel has operands enough for so many neighbouring terms.
constexpr int64_t block = 4;

/// Sums along the first axis, in blocks. The sums that leave the blocks are a shorter list of the
/// same kind, whose running sums are then carried into the next blocks.
class RunningSums {
 public:
  RunningSums(Builder& builder, DType dtype, Extents shape)
      : builder_(builder), dtype_(dtype), shape_(shape) {}

  /// In whole blocks. What lies past `count` reaches no sum before it.
  Operand room_for_terms(int64_t count) const { return room(round_up(count, block)); }
  Operand room_for_flags(int64_t count) const {
    return builder_.temporary(DType::i32, {round_up(count, block)});
  }

  /// A term `continues` the run of the one before it, or else starts one, as the first does. The
  /// result has a slice of old bytes before the sums. That is the first block's carry, which its
  /// first term does not take.
  Operand of(const Operand& terms, const Operand& continues) const {
    const int64_t blocks = terms.shape()[0].pinned() / block;
    const auto member = [&](const Operand& list, int64_t i) {
      return list.part(0, i, blocks, block);
    };
    const auto added = [&](const std::optional<Expression>& earlier, int64_t i) {
      const Expression term = member(terms, i);
      return earlier ? where(spread(member(continues, i)), *earlier + term, term) : term;
    };

    std::optional<Expression> sum;
    if (blocks > 1) {
      Expression passes = member(continues, 0);
      for (int64_t i = 1; i < block; ++i) passes = passes * member(continues, i);
      for (int64_t i = 0; i < block; ++i) sum = added(sum, i);
      const Operand leaving = room_for_terms(blocks);
      const Operand passing = room_for_flags(blocks);
      builder_.assign(leaving.part(0, 0, blocks), sum.value());
      builder_.assign(passing.part(0, 0, blocks), passes);
      sum = of(leaving, passing).part(0, 0, blocks);
    }
    Operand sums = room(1 + blocks * block);
    std::vector<std::pair<Operand, Expression>> assignments;
    assignments.reserve(block);
    for (int64_t i = 0; i < block; ++i)
      assignments.emplace_back(member(sums, 1 + i), sum.emplace(added(sum, i)));
    builder_.assign_together(assignments);
    return sums;
  }

 private:
  Operand room(int64_t count) const { return builder_.temporary(dtype_, shape_.with(0, count)); }

  Operand spread(Operand flags) const {
    while (flags.rank() < shape_.size()) flags = flags.expanded(1);
    return flags;
  }

  Builder& builder_;
  DType dtype_;
  Extents shape_;
};

}  // namespace

void add_in_sorted_runs(Builder& builder, const Operand& totals, DType dtype, size_t axis,
                        const Operand& indices, const Operand& terms) {
  const int64_t count = indices.shape()[0].pinned();
  const Operand target = totals.with_axis_moved(axis, 0);
  const Operand given = terms.with_axis_moved(axis, 0);
  const auto [sorted, positions] = first_in_order(builder, indices, count, Order::ascending);
  const Operand taken = builder.temporary(given.dtype(), given.shape());
  take_into(builder, taken, given, 0, positions.in_parts(DType::i32, 0).at(0, 0));

  const RunningSums running(builder, dtype, given.shape());
  const Operand in_order = running.room_for_terms(count);
  const Operand continues = running.room_for_flags(count);
  const Expression earlier_index = sorted.part(0, 0, count - 1);
  const Expression is_repeated(Op::equal, {earlier_index, sorted.part(0, 1, count - 1)});
  builder.assign(in_order.part(0, 0, count), taken);
  builder.zero(continues.part(0, 0, 1));
  builder.assign(continues.part(0, 1, count - 1), is_repeated);
  const Operand sums = running.of(in_order, continues).part(0, 1, count);

  const Operand lasts = builder.store(sorted);
  builder.assign(lasts.part(0, 0, count - 1),
                 where(is_repeated, earlier_index.like_integer(-1), earlier_index));
  const Operand earlier = builder.temporary(totals.dtype(), sums.shape());
  take_into(builder, earlier, target, 0, builder.store(clipped(lasts, target.shape()[0])));
  scatter(builder, target, 0, lasts,
          builder.store((Expression(earlier).to(dtype) + sums).to(totals.dtype())));
}

}  // namespace gpud::core::server
