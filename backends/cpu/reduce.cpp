#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {
namespace {

/// One thread's share of a Reduce. Both methods take `count` rows, which start at `rows`.
class Reducer {
 public:
  Reducer(const Launch& launch, std::span<Block> values)
      : task_(launch.task),
        reduce_(std::get<Reduce>(task_.kind)),
        dtype_(accumulator_of(reduce_.dtype)),
        widen_(conversion(task_.before.back().dtype, dtype_)),
        combine_(loop_of(info(reduce_.op).combine, dtype_)),
        before_(task_, task_.before, launch.before, values, block_length),
        after_(task_, task_.after, launch.after, values.subspan(task_.before.size()),
               block_length) {}

  /// One row at a time, with the lanes along it.
  void reduce_along(const Places& rows, int64_t count) {
    const int64_t length = task_.shape().back();
    const int64_t lanes = std::min(length, block_length);
    const int64_t size = size_of(dtype_);
    for (int64_t row = 0; row < count; ++row) {
      Places places = along_row(task_, rows, row);
      fill(dtype_, reduce_.identity(), totals_, lanes);
      for (int64_t done = 0; done < length; done += lanes, advance(task_, places, lanes)) {
        add(places, std::min(lanes, length - done));
      }
      fold(combine_, dtype_, totals_, lanes);
      std::memcpy(results_.padded + row * size, totals_.padded, size);
    }
    after_.evaluate(rows, count, dtype_, &results_);
  }

  /// All at once, one lane each.
  void reduce_across(const Places& rows, int64_t count) {
    fill(dtype_, reduce_.identity(), totals_, count);
    Places places = rows;
    for (int64_t i = 0; i < task_.shape().back(); ++i, advance(task_, places, 1))
      add(places, count);
    after_.evaluate(rows, count, dtype_, &totals_);
  }

 private:
  void add(const Places& places, int64_t count) {
    before_.evaluate(places, count);
    const Block* terms = &before_.last_value();
    if (task_.before.back().dtype != dtype_) {
      widen_(terms, nullptr, nullptr, &converted_, count);
      terms = &converted_;
    }
    combine_(&totals_, terms, terms, &totals_, count);
  }

  const Task& task_;
  const Reduce& reduce_;
  DType dtype_;
  Loop widen_, combine_;
  Evaluator before_, after_;
  Block totals_, converted_, results_;
};

}  // namespace

void run_reduce(const Launch& launch) {
  const Task& task = launch.task;
  const Dims& shape = task.shape();
  const size_t outer = shape.size() - 1;
  const size_t steps = task.before.size() + task.after.size();
  const int64_t row_cost = shape.back() * (launch.before.cost + 2) + launch.after.cost;
  const bool is_short = outer > 0 && shape.back() < std::min(short_line, shape[outer - 1]);
  if (outer == 0 || (shares_rows(task) && !is_short)) {
    const int64_t rows = element_count(shape.without_last(1));
    const int64_t at_once = divide_up(ThreadPool::item_cost, row_cost);
    launch.threads.share(divide_up(rows, at_once), at_once * row_cost, [&](Items& items) {
      Reducer reducer(launch, scratch(steps));
      while (const auto item = items.next()) {
        for_strips(task, launch.memory, outer, *item * at_once,
                   std::min((*item + 1) * at_once, rows),
                   [&](const Places& first, int64_t count) { reducer.reduce_along(first, count); });
      }
    });
    return;
  }
  const BlockGrid grid(task, launch.memory, outer - 1);
  launch.threads.share(grid.count(), grid.length(0) * row_cost, [&](Items& blocks) {
    Reducer reducer(launch, scratch(steps));
    while (const auto block = blocks.next())
      reducer.reduce_across(grid.places(*block), grid.length(*block));
  });
}

}  // namespace gpud::core::cpu
