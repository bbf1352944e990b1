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

/// How many values of a row one part takes in.
int64_t part_length(const Task& task) {
  const Rank& rank = std::get<Rank>(task.kind);
  return std::min(rank.merges() ? merged_at_once : rank.chunk,
                  task.operands[Rank::value_slot].shape.back());
}

bool searches_across(const Task& task) {
  return std::get<Rank>(task.kind).keep == 1 &&
         suits_loading_across(task, part_length(task),
                              last_axis_is_innermost(task.operands[Rank::value_slot]));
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

  void run(const Places& rows, int64_t count, int64_t part) {
    if (!rank_.merges() && rank_.keep < short_line) {
      run_across(rows, count, part);
      return;
    }
    for (int64_t row = 0; row < count; ++row) run_along(along_row(task_, rows, row), part);
  }

 private:
  using Indices = std::array<int, block_length>;

  void run_along(const Places& places, int64_t part) {
    const int64_t chunk = part / parts_per_chunk_;
    const Run row = places[Rank::value_slot].run(input_.dtype);
    int64_t first = chunk * rank_.keep;
    int64_t count = std::min(rank_.keep, task_.shape().back() - first);
    const Interval whole = inputs_of(chunk);
    std::span<const Interval> parts(&whole, 1);
    std::vector<Interval> of_runs;
    if (rank_.merges()) {
      const int64_t done = part % parts_per_chunk_ * merged_at_once;
      if (done >= count) return;  // the last chunk is short
      first += done;
      count = std::min(merged_at_once, count - done);
      of_runs = selection_.parts_for(row, whole, rank_.run,
                                     {rank_.skipped + done, rank_.skipped + done + count});
      parts = of_runs;
    }
    const bool keeps_all = rank_.merges() || rank_.keep >= whole.end - whole.begin;
    if (keeps_all && !gives_positions_ && selection_.sort_values(row, parts))
      return give_values(places, first, count);
    if (keeps_all) {
      selection_.select_all(row, parts);
    } else {
      selection_.select(row, whole, rank_.keep);
    }
    for (int64_t done = 0; done < count; done += block_length) {
      const int64_t length = std::min(block_length, count - done);
      for (int64_t i = 0; i < length; ++i) chosen_[0][i] = selection_.index_at(done + i);
      give(places, first + done, chosen_[0], length, 0);
    }
  }

  void give_values(Places places, int64_t place, int64_t count) {
    advance(task_, places, place);
    for (int64_t done = 0; done < count; done += block_length) {
      const int64_t length = std::min(block_length, count - done);
      selection_.read_values(done, values_, length);
      after_.evaluate(places, length, input_.dtype, &values_);
      advance(task_, places, length);
    }
  }

  /// Where rows have few results, `after` takes one of each row at a time.
  void run_across(const Places& rows, int64_t count, int64_t chunk) {
    const int64_t first = chunk * rank_.keep;
    const int64_t kept = std::min(rank_.keep, task_.shape().back() - first);
    const Run starts = rows[Rank::value_slot].run(input_.dtype);
    if (searches_across(task_)) {
      selection_.select_best_across(starts, count, input_.strides.back(), inputs_of(chunk));
      for (int64_t row = 0; row < count; ++row) chosen_[0][row] = selection_.index_at(row);
    } else {
      const int64_t row_bytes = starts.stride * size_of(input_.dtype);
      for (int64_t row = 0; row < count; ++row) {
        selection_.select({input_.dtype, starts.first + row * row_bytes, input_.strides.back()},
                          inputs_of(chunk), rank_.keep);
        for (int64_t i = 0; i < kept; ++i) chosen_[i][row] = selection_.index_at(i);
      }
    }
    for (int64_t i = 0; i < kept; ++i) give(rows, first + i, chosen_[i], count, 1);
  }

  Interval inputs_of(int64_t chunk) const {
    return {chunk * rank_.chunk, std::min((chunk + 1) * rank_.chunk, input_.shape.back())};
  }

  /// Evaluates `after` from `place` of the last axis on, for the values at `count` indices. Each is
  /// `row_step` rows after the one before.
  void give(Places places, int64_t place, const Indices& indices, int64_t count, int64_t row_step) {
    const auto gather = [&]<class S>(S, size_t slot, Block& to) {
      const Run from = places[slot].run(task_.operands[slot].dtype);
      const int64_t stride = task_.operands[slot].strides.back();
      for (int64_t i = 0; i < count; ++i) {
        const int64_t element = i * row_step * from.stride + indices[i] * stride;
        values_in<typename S::Value>(to)[i] =
            S::load(from.first + element * int64_t{sizeof(typename S::Bits)});
      }
    };
    visit_dtype(input_.dtype, [&](auto scalar) { gather(scalar, Rank::value_slot, values_); });
    if (rank_.has_positions) {
      gather(Scalar<DType::i32>{}, Rank::position_slot, positions_);
    } else {
      for (int64_t i = 0; i < count; ++i)
        positions_.ints[i] = static_cast<int>(rank_.first + indices[i]);
    }
    advance(task_, places, place);
    after_.evaluate(places, count, input_.dtype, &values_, &positions_);
  }

  const Task& task_;
  const Rank& rank_;
  const View& input_;
  int64_t parts_per_chunk_;
  bool gives_positions_ = std::ranges::count(task_.after, Step::Kind::position, &Step::kind) > 0;
  Selection<Key> selection_;
  Evaluator after_;
  std::array<Indices, short_line> chosen_;
  Block values_, positions_;
};

}  // namespace

void run_rank(const Launch& launch) {
  const Task& task = launch.task;
  const auto passes = static_cast<int64_t>(std::bit_width<uint64_t>(results_per_chunk(task)));
  const RowParts parts{chunk_count(task) * parts_per_chunk(task), 2 * passes * part_length(task),
                       searches_across(task)};
  if (size_of(task.operands[Rank::value_slot].dtype) == 8) {
    share_row_parts<Ranker<uint64_t>>(launch, parts);
  } else {
    share_row_parts<Ranker<uint32_t>>(launch, parts);
  }
}

}  // namespace gpud::core::cpu
