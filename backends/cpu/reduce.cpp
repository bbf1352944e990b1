#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {
namespace {

/// One thread's share of a Reduce. Both methods take `count` rows, which start at `rows`.
class Reducer {
 public:
  Reducer(const Task& task, std::span<Block> values)
      : task_(task),
        op_(info(std::get<Reduce>(task.kind).op)),
        dtype_(accumulator_of(std::get<Reduce>(task.kind).dtype)),
        before_(task, task.before, values, block_length),
        after_(task, task.after, values.subspan(task.before.size()), block_length) {}

  /// One row at a time, with the lanes along it.
  void reduce_along(const Places& rows, int64_t count) {
    const int64_t length = task_.shape().back();
    const int64_t lanes = std::min(length, block_length);
    const int64_t size = size_of(dtype_);
    for (int64_t row = 0; row < count; ++row) {
      Places places = rows;
      for (size_t slot = 0; slot < task_.operands.size(); ++slot)
        places[slot].first += row * places[slot].stride;
      places = along_last_axis(task_, places);
      fill(dtype_, op_.identity, totals_, lanes);
      for (int64_t done = 0; done < length; done += lanes, advance(task_, places, lanes)) {
        add(places, std::min(lanes, length - done));
      }
      fold(op_.combine, dtype_, totals_, lanes);
      std::memcpy(results_.padded + row * size, totals_.padded, size);
    }
    after_.evaluate(rows, count, dtype_, &results_);
  }

  /// All at once, one lane each.
  void reduce_across(const Places& rows, int64_t count) {
    fill(dtype_, op_.identity, totals_, count);
    Places places = rows;
    for (int64_t i = 0; i < task_.shape().back(); ++i, advance(task_, places, 1))
      add(places, count);
    after_.evaluate(rows, count, dtype_, &totals_);
  }

 private:
  void add(const Places& places, int64_t count) {
    before_.evaluate(places, count);
    convert(task_.before.back().dtype, before_.last_value(), dtype_, converted_, count);
    apply(op_.combine, dtype_, totals_, converted_, converted_, totals_, count);
  }

  const Task& task_;
  const OpInfo& op_;
  DType dtype_;
  Evaluator before_, after_;
  Block totals_, converted_, results_;
};

}  // namespace

void run_reduce(const Task& task, HostMemory memory, ThreadPool& threads) {
  const Dims& shape = task.shape();
  const size_t outer = shape.size() - 1;
  const size_t steps = task.before.size() + task.after.size();
  const bool is_short = outer > 0 && shape.back() < std::min(short_line, shape[outer - 1]);
  if (outer == 0 || (shares_rows(task) && !is_short)) {
    threads.for_ranges(
        element_count(shape.without_last(1)), shape.back(), [&](int64_t begin, int64_t end) {
          Reducer reducer(task, scratch(steps));
          for_strips(task, memory, outer, begin, end,
                     [&](const Places& rows, int64_t count) { reducer.reduce_along(rows, count); });
        });
    return;
  }
  const BlockGrid grid(task, memory, outer - 1);
  threads.for_ranges(grid.count(), grid.length(0) * shape.back(), [&](int64_t begin, int64_t end) {
    Reducer reducer(task, scratch(steps));
    for (int64_t block = begin; block < end; ++block)
      reducer.reduce_across(grid.places(block), grid.length(block));
  });
}

}  // namespace gpud::core::cpu
