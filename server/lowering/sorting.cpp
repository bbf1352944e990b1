// Each chunk of a row is sorted, and gives its first k. While that leaves much less than there was,
// the same is done to what is left. Otherwise the sorted runs are merged until they are one.

#include "server/lowering/sorting.hpp"

#include "kernels/tasks/layouts.hpp"
#include "server/graph/reach.hpp"

namespace gpud::core::server {
namespace {

/// Sorting again must leave no more than one value in so many, or merging takes fewer launches.
constexpr int64_t worthwhile_shrinking = 4;

/// Where rows lie side by side, short chunks let a group load several rows' neighbouring elements.
constexpr int64_t strided_chunk = 128;

/// Finding only the first takes no local memory, so any device can have chunks this long.
constexpr int64_t searched_chunk = 4096;

class Sorter {
 public:
  Sorter(Builder& builder, const Operand& x, int64_t k, Order order)
      : builder_(builder), k_(k), order_(order), current_{x, {}} {}

  Ranked run() {
    int64_t run = sort_chunks();
    while (length() > run) {
      // A task must be able to reach two of the runs that this leaves, unless it leaves one.
      const int64_t room = 2 * k_ <= reach_ || length() <= reach_ ? reach_ : reach_ / 2;
      const int64_t chunk = std::min(builder_.limits().max_merged * run, room);
      if (length() > chunk && chunk < 2 * run) {
        merge_past_reach(run);
        break;
      }
      run = advance(length() <= chunk ? chunk : chunk - chunk % run, run);
    }
    return current_;
  }

 private:
  Term length() const { return current_.values.shape().back(); }

  /// Gives the length of the sorted runs that it leaves.
  int64_t sort_chunks() {
    const int64_t longest = std::max(builder_.limits().max_sorted, k_ == 1 ? searched_chunk : 0);
    const int64_t chunk = std::min(longest, reach_ / 2);
    if (!reaches_along_last(current_.values.view, chunk, builder_.limits()))
      current_.values = builder_.store(current_.values);
    if (k_ * worthwhile_shrinking <= strided_chunk && strided_chunk < chunk &&
        !last_axis_is_innermost(current_.values.view) && length() > strided_chunk) {
      advance(strided_chunk, 1);
    }
    int64_t run = advance(chunk, 1);
    while (length() > run && (length() <= chunk || k_ * worthwhile_shrinking <= chunk))
      run = advance(chunk, 1);
    return run;
  }

  /// Ranks each chunk, and gives how many of each it keeps.
  int64_t advance(int64_t chunk, int64_t run) {
    const int64_t keep = std::min(k_, chunk);
    const bool is_last = length() <= chunk;
    const Term kept = is_last ? k_ : length() / chunk * keep + min(length() % chunk, keep);
    const Ranked next = room_for(kept, is_last ? DType::i64 : DType::i32);
    add_rank({order_, chunk, keep, run}, current_, next);
    current_ = next;
    return keep;
  }

  /// A task cannot reach longer runs, so they stay as they are. Each is merged with its neighbour
  /// on one side and then on the other, and as many rounds as there are runs put all in order.
  void merge_past_reach(int64_t run) {
    const int64_t rounds = divide_up(length(), run).pinned();
    for (int64_t round = 0; round < rounds; ++round) {
      const Ranked next = room_for(length(), DType::i32);
      const int64_t alone = round % 2 * run;
      const Ranked head = part_of(current_, 0, alone);
      builder_.assign_together({{part_of(next, 0, alone).values, head.values},
                                {part_of(next, 0, alone).positions, head.positions}});
      add_rank({order_, 2 * run, 2 * run, run}, part_of(current_, alone, length() - alone),
               part_of(next, alone, length() - alone));
      current_ = next;
    }
    // Chunks of one run only copy, and widen the positions.
    const Ranked first = room_for(k_, DType::i64);
    add_rank({order_, run, run, run}, part_of(current_, 0, k_), first);
    current_ = first;
  }

  Ranked room_for(Term count, DType position_dtype) {
    const Extents shape = current_.values.shape().with_last({count});
    return {builder_.temporary(current_.values.dtype(), shape),
            builder_.temporary(position_dtype, shape)};
  }

  static Ranked part_of(const Ranked& all, Term first, Term count) {
    const size_t last = all.values.rank() - 1;
    return {all.values.part(last, first, count), all.positions.part(last, first, count)};
  }

  void add_rank(Rank kind, const Ranked& from, const Ranked& to) {
    kind.has_positions = from.positions.storage != no_storage;
    Node node{.kind = kind, .own = {from.values}};
    if (kind.has_positions) node.own.push_back(from.positions);
    node.after.store(to.values, node.after.result(to.values.dtype()));
    // Last, where simplify() looks for it.
    node.after.store(to.positions, node.after.position(to.positions.dtype()));
    builder_.add(std::move(node));
  }

  Builder& builder_;
  int64_t k_;
  Order order_;
  int64_t reach_ = longest_dense_run(builder_.limits());
  Ranked current_;  // at first without positions, which are then the indices
};

}  // namespace

Ranked first_in_order(Builder& builder, const Operand& x, int64_t k, Order order) {
  return Sorter(builder, x, k, order).run();
}

}  // namespace gpud::core::server
