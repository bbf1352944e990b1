#include <functional>

#include "backends/cpu/evaluator.hpp"
#include "backends/cpu/row_parts.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {
namespace {

/// Adding afresh in spans of this length keeps the error small, and lets the additions overlap.
constexpr int64_t span_length = 32;

/// The first of `base` is what the sums start from, and is left as the last of them.
template <class Value, class Combine>
void add_up(const Block& terms, Block& base, Block& sums, int64_t count) {
  constexpr Combine combine;
  Value earlier = values_in<Value>(base)[0];
  for (int64_t first = 0; first < count; first += span_length) {
    auto running = std::is_same_v<Combine, std::plus<>> ? static_cast<Value>(-0.0) : Value{1};
    for (int64_t i = first; i < std::min(first + span_length, count); ++i) {
      running = combine(running, values_in<Value>(terms)[i]);
      values_in<Value>(sums)[i] = combine(earlier, running);
    }
    earlier = combine(earlier, running);
  }
  values_in<Value>(base)[0] = earlier;
}

int64_t chunk_length(const Task& task) {
  return std::min(results_per_chunk(task), task.shape().back());
}

bool sums_across(const Task& task) {
  return suits_loading_across(task, chunk_length(task), shares_rows(task));
}

/// One thread's share of a Scan. Its parts are the chunks.
class Scanner {
 public:
  explicit Scanner(const Launch& launch)
      : task_(launch.task),
        scan_(std::get<Scan>(task_.kind)),
        add_(loop_of(info(scan_.op).combine, scan_.dtype)),
        add_up_(visit_dtype(scan_.dtype,
                            [this]<class S>(S) {
                              using Value = typename S::Value;
                              return scan_.op == Op::sum ? &add_up<Value, std::plus<>>
                                                         : &add_up<Value, std::multiplies<>>;
                            })),
        values_(scratch(task_.before.size() + task_.after.size())),
        before_(task_, task_.before, launch.before, values_, block_length),
        after_(task_, task_.after, launch.after, values_.subspan(task_.before.size()),
               block_length) {}

  void run(const Places& rows, int64_t count, int64_t chunk) {
    if (sums_across(task_)) {
      run_across(rows, count, chunk);
      return;
    }
    for (int64_t row = 0; row < count; ++row) run_along(along_row(task_, rows, row), chunk);
  }

 private:
  void run_along(Places places, int64_t chunk) {
    const int64_t length = start(places, 1, chunk);
    for (int64_t done = 0; done < length; done += block_length) {
      const int64_t count = std::min(block_length, length - done);
      before_.evaluate(places, count);
      add_up_(before_.last_value(), carries_, sums_, count);
      after_.evaluate(places, count, scan_.dtype, &sums_);
      advance(task_, places, count);
    }
  }

  void run_across(Places places, int64_t rows, int64_t chunk) {
    const int64_t length = start(places, rows, chunk);
    fill(scan_.dtype, scan_.identity(), running_, rows);
    for (int64_t i = 0; i < length; ++i, advance(task_, places, 1)) {
      before_.evaluate(places, rows);
      add_(&running_, &before_.last_value(), &running_, &running_, rows);
      add_(&carries_, &running_, &running_, &sums_, rows);
      after_.evaluate(places, rows, scan_.dtype, &sums_);
    }
  }

  /// Loads the carries of so many rows, moves to the chunk, and gives its length.
  int64_t start(Places& places, int64_t rows, int64_t chunk) {
    if (scan_.has_carries && chunk >= scan_.bare_chunks) {
      Place carries = places[Scan::carry_slot];
      carries.first +=
          (chunk - scan_.bare_chunks) * task_.operands[Scan::carry_slot].strides.back();
      load(carries.run(scan_.dtype), carries_, rows);
    } else {
      fill(scan_.dtype, scan_.identity(), carries_, rows);
    }
    advance(task_, places, chunk * scan_.chunk);
    return std::min(scan_.chunk, task_.shape().back() - chunk * scan_.chunk);
  }

  const Task& task_;
  const Scan& scan_;
  Loop add_;
  decltype(&add_up<float, std::plus<>>) add_up_;
  std::span<Block> values_;
  Evaluator before_, after_;
  Block carries_, running_, sums_;
};

}  // namespace

void run_scan(const Launch& launch) {
  constexpr int64_t addition_cost = 8;  // since it is not vectorised
  const Task& task = launch.task;
  const int64_t cost = launch.before.cost + addition_cost + launch.after.cost;
  share_row_parts<Scanner>(launch,
                           {chunk_count(task), chunk_length(task) * cost, sums_across(task)});
}

}  // namespace gpud::core::cpu
