#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/table.hpp"

namespace gpud::reference {
namespace {

Shape reduced_axes(const Call& call) {
  Shape all(call.inputs[0].shape.size());
  std::iota(all.begin(), all.end(), 0);
  Shape axes = call.list("axis", all);
  for (int64_t& axis : axes) axis += axis < 0 ? std::ssize(all) : 0;
  return axes;
}

DType sum_dtype(const Call& call) {
  const DType given = call.inputs[0].dtype;
  return call.dtype_or(is_float(given) ? given : is_unsigned(given) ? DType::u64 : DType::i64);
}

Expected reduce(const Call& call, DType dtype, const std::function<Estimate(const Line&)>& fold) {
  const Array& x = call.inputs[0];
  const Shape axes = reduced_axes(call);
  Shape ones = x.shape;
  Shape without;
  for (int64_t axis = 0; axis < std::ssize(ones); ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      ones[axis] = 1;
    } else {
      without.push_back(ones[axis]);
    }
  }
  Expected expected =
      map_lines(x, axes, dtype, ones, [&](const Line& line) { return std::vector{fold(line)}; });
  if (call.integer("keepdims") == 0) expected.array.shape = without;
  return expected;
}

Estimate product_of(const Line& line, DType dtype) {
  if (is_float(dtype)) {
    const Real value = std::accumulate(line.begin(), line.end(), 1.0L, std::multiplies());
    const Real error = summing_error(static_cast<Real>(line.size()), dtype);
    return {value, error * std::abs(value) + least_normal(dtype)};
  }
  uint64_t word = 1;
  for (const Real value : line) word *= word_of(value);
  return {wrap(word, dtype)};
}

Expected product(const Call& call) {
  const DType dtype = sum_dtype(call);
  return reduce(call, dtype, [&](const Line& line) { return product_of(line, dtype); });
}

Expected mean(const Call& call) {
  const DType dtype = as_float(call.inputs[0].dtype);
  return reduce(call, dtype, [&](const Line& line) { return mean_of(line, dtype); });
}

Expected variance(const Call& call) {
  const DType dtype = as_float(call.inputs[0].dtype);
  return reduce(call, dtype, [&](const Line& line) {
    const Real divisor = static_cast<Real>(line.size()) - call.real("correction", 0);
    return divisor > 0 ? spread_of(line, mean_of(line, dtype), divisor, dtype) : Estimate{NAN};
  });
}

Expected deviation(const Call& call) {
  const Expected squares = variance(call);
  return tabulate(squares.array.dtype, squares.array.shape, [&](const Shape& index) {
    const size_t at = position(squares.array.shape, index);
    const Real root = std::sqrt(squares.array.values[at]);
    return Estimate{root, std::sqrt(squares.array.values[at] + 2 * squares.slack[at]) - root};
  });
}

/// `sign` is 1 for the largest element and -1 for the smallest. The first NaN beats both.
size_t first_extreme(const Line& line, Real sign) {
  size_t best = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    if (std::isnan(line[i])) return i;
    if (sign * line[i] > sign * line[best]) best = i;
  }
  return best;
}

Expected extreme(const Call& call, Real sign) {
  return reduce(call, call.inputs[0].dtype,
                [&](const Line& line) { return Estimate{line[first_extreme(line, sign)]}; });
}

Expected extreme_position(const Call& call, Real sign) {
  return reduce(call, DType::i64, [&](const Line& line) {
    return Estimate{static_cast<Real>(first_extreme(line, sign))};
  });
}

Expected truth(const Call& call, bool of_all) {
  return reduce(call, DType::boolean, [&](const Line& line) {
    const auto zeros = std::ranges::count(line, 0);
    return Estimate{static_cast<Real>(of_all ? zeros == 0 : zeros < std::ssize(line))};
  });
}

Expected cumulative_sum(const Call& call) {
  const DType dtype = sum_dtype(call);
  const auto axis = static_cast<int64_t>(call.axis(0));
  const bool includes_initial = call.integer("include_initial") != 0;
  Shape shape = call.inputs[0].shape;
  shape[axis] += includes_initial ? 1 : 0;
  return map_lines(call.inputs[0], {axis}, dtype, shape, [&](const Line& line) {
    std::vector<Estimate> sums(includes_initial ? 1 : 0);
    Total total(dtype);
    for (const Real value : line) {
      total.add(value);
      sums.push_back(total.stored_as(dtype));
    }
    return sums;
  });
}

Expected cumulative_prod(const Call& call) {
  const DType dtype = sum_dtype(call);
  const auto axis = static_cast<int64_t>(call.axis(0));
  const int64_t first_count = call.integer("include_initial") != 0 ? 0 : 1;
  Shape shape = call.inputs[0].shape;
  shape[axis] += 1 - first_count;
  return map_lines(call.inputs[0], {axis}, dtype, shape, [&](const Line& line) {
    std::vector<Estimate> products;
    for (int64_t count = first_count; count <= std::ssize(line); ++count)
      products.push_back(product_of({line.begin(), line.begin() + count}, dtype));
    return products;
  });
}

Expected ranking(const Call& call, bool gives_positions) {
  const Array& x = call.inputs[0];
  const auto axis = static_cast<int64_t>(call.axis(-1));
  const bool largest = call.integer("largest", 1) != 0;
  const auto is_above = [](Real a, Real b) { return !std::isnan(b) && (std::isnan(a) || a > b); };
  Shape shape = x.shape;
  shape[axis] = call.integer("k");
  return map_lines(x, {axis}, gives_positions ? DType::i64 : x.dtype, shape, [&](const Line& line) {
    std::vector<size_t> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](size_t a, size_t b) {
      return largest ? is_above(line[a], line[b]) : is_above(line[b], line[a]);
    });
    std::vector<Estimate> ranked;
    ranked.reserve(order.size());
    for (const size_t at : order) {
      ranked.push_back({gives_positions ? static_cast<Real>(at) : line[at]});
    }
    return ranked;
  });
}

}  // namespace

Estimate mean_of(const Line& line, DType dtype) {
  Total total(dtype);
  for (const Real value : line) total.add(value);
  const Estimate sum = total.stored_as(dtype);
  const auto count = static_cast<Real>(line.size());
  return {sum.value / count,
          (sum.slack + 8 * working_roundoff(dtype) * std::abs(sum.value)) / count};
}

// An error in the centre adds only its square, so a device that subtracts the squared mean from the
// mean square misses this bound.
Estimate spread_of(const Line& line, const Estimate& centre, Real divisor, DType dtype) {
  Real squares = 0;
  for (const Real value : line) squares += (value - centre.value) * (value - centre.value);
  const auto count = static_cast<Real>(line.size());
  const Real error = summing_error(count, dtype) + 12 * working_roundoff(dtype);
  return {squares / divisor, (error * squares + count * centre.slack * centre.slack) / divisor};
}

References reduction_references() {
  return {
      {"sum",
       [](const Call& call) {
         return sum(call.inputs[0], reduced_axes(call), call.integer("keepdims") != 0,
                    sum_dtype(call));
       }},
      {"prod", product},
      {"mean", mean},
      {"var", variance},
      {"std", deviation},
      {"min", [](const Call& call) { return extreme(call, -1); }},
      {"max", [](const Call& call) { return extreme(call, 1); }},
      {"argmin", [](const Call& call) { return extreme_position(call, -1); }},
      {"argmax", [](const Call& call) { return extreme_position(call, 1); }},
      {"any", [](const Call& call) { return truth(call, false); }},
      {"all", [](const Call& call) { return truth(call, true); }},
      {"cumulative_sum", cumulative_sum},
      {"cumulative_prod", cumulative_prod},
      {"topk", [](const Call& call) { return ranking(call, false); }},
      {"argtopk", [](const Call& call) { return ranking(call, true); }},
  };
}

}  // namespace gpud::reference
