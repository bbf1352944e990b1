#include <cmath>
#include <numeric>

#include "ops/objections.hpp"
#include "translation.hpp"

namespace gpud::onnx {
namespace {

using Fold = Value (*)(const Value& x, const Shape& axes);

Value without_axes(const Call& call, const Value& x, const Shape& axes) {
  if (call.integer("keepdims", 1) != 0) return x;
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[resolve_axis(axis, x.rank())] = -1;
  shape.erase(std::remove(shape.begin(), shape.end(), -1), shape.end());
  return x.reshaped(shape);
}

Translation reduction(const char* op, Fold fold, Objection objection = nullptr) {
  return {op, "axes keepdims noop_with_empty_axes",
          [fold](const Call& call) {
            Shape axes = call.integers("axes", 1);
            if (axes.empty() && call.integer("noop_with_empty_axes", 0) == 0) {
              axes.resize(call[0].rank());
              std::iota(axes.begin(), axes.end(), 0);
            }
            return without_axes(call, fold(call[0], axes), axes);
          },
          objection};
}

Value total_of(const Value& x, const Shape& axes) {
  return reduce("sum", x, axes);
}

/// gpud refuses the extreme of nothing. The conversion of an infinity saturates, in 32 bits or
/// more.
Value extreme_of(const Value& x, const Shape& axes, bool is_greatest) {
  if (x.dtype() == DType::boolean) return reduce(is_greatest ? "any" : "all", x, axes);
  if (x.count() > 0) return reduce(is_greatest ? "max" : "min", x, axes);
  const bool is_narrow = !is_float(x.dtype()) && size_of(x.dtype()) < 4;
  const bool is_signed = x.like(-1).known()->values<double>()[0] < 0;
  const double span = std::exp2(8 * size_of(x.dtype()) - (is_signed ? 1 : 0));
  const double highest = is_narrow ? span - 1 : INFINITY;
  const double lowest = !is_narrow ? -INFINITY : is_signed ? -span : 0;
  return x.like(is_greatest ? lowest : highest).broadcast(total_of(x, axes).shape());
}

/// Integers stay exact.
Value for_sums(const Value& x) {
  return is_float(x.dtype()) ? x.widened() : x;
}

Value squares_of(const Value& x, const Shape& axes) {
  return total_of(for_sums(x) * for_sums(x), axes);
}

Value log_of_exponentials(const Value& given, const Shape& axes) {
  const Value x = given.widened();
  const Value greatest = extreme_of(x, axes, true);
  const Value shift = where(compute("isfinite", {greatest}), greatest, x.like(0));
  return compute("log", {total_of(compute("exp", {x - shift}), axes)}) + shift;
}

Value mean_of(const Value& x, const Shape& axes) {
  if (is_float(x.dtype()) || x.count() == 0)
    return x.count() > 0 ? reduce("mean", x, axes) : total_of(x, axes);
  const Value total = total_of(x, axes).as(DType::i64);
  const int64_t count = x.count() / total.count();
  return compute("floor_divide",
                 {compute("abs", {total}), total.like(static_cast<double>(count))}) *
         compute("sign", {total});
}

auto position_by(const char* op) {
  return [op](const Call& call) {
    const int64_t axis = call.integer("axis", 0);
    if (call.integer("select_last_index", 0) == 0)
      return without_axes(call, reduce(op, call[0], {axis}), {axis});
    const Value from_end = reduce(op, call[0].reversed(axis), {axis});
    return without_axes(
        call, from_end.like(static_cast<double>(call[0].extent(axis) - 1)) - from_end, {axis});
  };
}

auto running(const char* op) {
  return [op](const Call& call) {
    const int64_t axis = call.integer(1);
    const bool is_reversed = call.integer("reverse", 0) != 0;
    const Value x = is_reversed ? call[0].reversed(axis) : call[0];
    const bool is_exclusive = call.integer("exclusive", 0) != 0;
    const Value totals = compute(op, {x}, {{"axis", axis}, {"include_initial", is_exclusive}})
                             .part(axis, 0, x.extent(axis));
    return is_reversed ? totals.reversed(axis) : totals;
  };
}

Values top(const Call& call) {
  const std::vector<Attribute> choice{{"k", call.has(1) ? call.integer(1) : call.integer("k", 0)},
                                      {"axis", call.integer("axis", -1)},
                                      {"largest", call.integer("largest", 1)}};
  return {compute("topk", {call[0]}, choice), compute("argtopk", {call[0]}, choice)};
}

/// Before opset 13, these ops take all the axes from theirs on as one.
template <class Function>
auto along_rows(Function function) {
  return [function](const Call& call) {
    const Value& x = call[0];
    if (call.version() >= 13) return function(x, call.integer("axis", -1));
    Shape rows(x.shape().begin(), x.shape().begin() + static_cast<ptrdiff_t>(resolve_axis(
                                                          call.integer("axis", 1), x.rank())));
    rows.push_back(
        count_of({x.shape().begin() + static_cast<ptrdiff_t>(rows.size()), x.shape().end()}));
    return function(x.reshaped(rows), -1).reshaped(x.shape());
  };
}

auto softmax_by(const char* op) {
  return along_rows(
      [op](const Value& x, int64_t axis) { return compute(op, {x}, {{"axis", axis}}); });
}

Value hardmax(const Value& x, int64_t axis) {
  return reduce("argmax", x, {axis}) ==
         x.counting(x.extent(axis)).padded_to(x.rank() - resolve_axis(axis, x.rank()));
}

}  // namespace

Translations reduction_ops() {
  return {
      reduction("ReduceSum", total_of),
      reduction("ReduceMean", mean_of),
      reduction("ReduceProd", [](auto& x, auto& axes) { return reduce("prod", x, axes); }),
      reduction("ReduceMax", [](auto& x, auto& axes) { return extreme_of(x, axes, true); }),
      reduction("ReduceMin", [](auto& x, auto& axes) { return extreme_of(x, axes, false); }),
      reduction("ReduceL1",
                [](auto& x, auto& axes) { return total_of(compute("abs", {x}), axes); }),
      reduction(
          "ReduceL2", [](auto& x, auto& axes) { return compute("sqrt", {squares_of(x, axes)}); },
          takes_integers),
      reduction("ReduceSumSquare", squares_of),
      reduction(
          "ReduceLogSum",
          [](auto& x, auto& axes) { return compute("log", {total_of(for_sums(x), axes)}); },
          takes_integers),
      reduction("ReduceLogSumExp", log_of_exponentials, takes_integers),
      {"ArgMax", "axis keepdims select_last_index", position_by("argmax")},
      {"ArgMin", "axis keepdims select_last_index", position_by("argmin")},
      {"CumSum", "exclusive reverse", running("cumulative_sum")},
      {"CumProd", "exclusive reverse", running("cumulative_prod")},
      {"TopK", "axis k largest sorted", top},
      {"Softmax", "axis", softmax_by("softmax")},
      {"LogSoftmax", "axis", softmax_by("log_softmax")},
      {"Hardmax", "axis", along_rows(hardmax)}};
}

}  // namespace gpud::onnx
