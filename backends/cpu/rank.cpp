#include <bit>

#include "backends/cpu/evaluator.hpp"
#include "backends/cpu/row_parts.hpp"
#include "backends/cpu/selection.hpp"

namespace gpud::core::cpu {
namespace {

/// Threads take so many results of a merge at a time.
constexpr int64_t merged_at_once = 1 << 16;

/// How many parts each chunk's results have.
int64_t parts_per_chunk(const Task& task) {
  const Rank& rank = std::get<Rank>(task.kind);
  return rank.merges() ? divide_up(std::min(rank.keep, task.shape().back()), merged_at_once) : 1;
}

/// One thread's share of a Rank.
template <class Key>
class Ranker {
 public:
  explicit Ranker(const Launch& launch)
      : task_(launch.task),
        rank_(std::get<Rank>(task_.kind)),
        input_(task_.operands[Rank::value_slot]),
        parts_per_chunk_(parts_per_chunk(task_)),
        selection_(input_.dtype, rank_.order),
        after_(launch, block_length) {}

  void run_along(Places places, int64_t part) {
    const int64_t chunk = part / parts_per_chunk_;
    const Run row = places[Rank::value_slot].run(input_.dtype);
    int64_t first = chunk * rank_.keep;
    int64_t count = std::min(rank_.keep, task_.shape().back() - first);
    if (rank_.merges()) {
      const int64_t done = part % parts_per_chunk_ * merged_at_once;
      if (done >= count) return;  // the last chunk is short
      first += done;
      count = std::min(merged_at_once, count - done);
      selection_.merge(row, inputs_of(chunk), rank_.run,
                       {rank_.skipped + done, rank_.skipped + done + count});
    } else {
      selection_.select(row, inputs_of(chunk), rank_.keep);
    }
    for (int64_t done = 0; done < count; done += block_length)
      give(places, first + done, done, std::min(block_length, count - done), 0);
  }

  /// Only for a `keep` of 1.
  void run_across(const Places& rows, int64_t count, int64_t chunk) {
    selection_.select_best_across(rows[Rank::value_slot].run(input_.dtype), count,
                                  input_.strides.back(), inputs_of(chunk));
    give(rows, chunk, 0, count, 1);
  }

 private:
  Interval inputs_of(int64_t chunk) const {
    return {chunk * rank_.chunk, std::min((chunk + 1) * rank_.chunk, input_.shape.back())};
  }

  /// Evaluates `after` from `place` of the last axis on, for `count` of the selection from `first`
  /// on. Each is `row_step` rows after the one before.
  void give(Places places, int64_t place, int64_t first, int64_t count, int64_t row_step) {
    const auto gather = [&]<class S>(S, size_t slot, Block& to) {
      const Run from = places[slot].run(task_.operands[slot].dtype);
      const int64_t stride = task_.operands[slot].strides.back();
      for (int64_t i = 0; i < count; ++i) {
        const int64_t element =
            i * row_step * from.stride + selection_.index_at(first + i) * stride;
        values_in<typename S::Value>(to)[i] =
            S::load(from.first + element * int64_t{sizeof(typename S::Bits)});
      }
    };
    visit_dtype(input_.dtype, [&](auto scalar) { gather(scalar, Rank::value_slot, values_); });
    if (rank_.has_positions) {
      gather(Scalar<DType::i32>{}, Rank::position_slot, positions_);
    } else {
      for (int64_t i = 0; i < count; ++i)
        positions_.ints[i] = static_cast<int>(rank_.first + selection_.index_at(first + i));
    }
    advance(task_, places, place);
    after_.evaluate(places, count, input_.dtype, &values_, &positions_);
  }

  const Task& task_;
  const Rank& rank_;
  const View& input_;
  int64_t parts_per_chunk_;
  Selection<Key> selection_;
  Evaluator after_;
  Block values_, positions_;
};

}  // namespace

void run_rank(const Launch& launch) {
  const Task& task = launch.task;
  const Rank& rank = std::get<Rank>(task.kind);
  const View& input = task.operands[Rank::value_slot];
  const int64_t length = std::min(rank.merges() ? merged_at_once : rank.chunk, input.shape.back());
  const RowParts parts{
      chunk_count(task) * parts_per_chunk(task),
      length * 2 * static_cast<int64_t>(std::bit_width<uint64_t>(rank.keep)),
      rank.keep == 1 && suits_running_across(task, length, last_axis_is_innermost(input))};
  if (size_of(input.dtype) == 8) {
    share_row_parts<Ranker<uint64_t>>(launch, parts);
  } else {
    share_row_parts<Ranker<uint32_t>>(launch, parts);
  }
}

}  // namespace gpud::core::cpu
