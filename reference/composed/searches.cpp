// Sorting, searching and counting.

#include <algorithm>

#include "reference/table.hpp"

namespace gpud::reference {
namespace {

Expected sorted_by(const char* ranking, const Call& call) {
  const auto axis = static_cast<int64_t>(call.axis(-1));
  return result_of({ranking,
                    call.inputs,
                    {{"axis", axis},
                     {"k", call.inputs[0].shape[axis]},
                     {"largest", call.integer("descending")}}});
}

/// It takes no NaN.
Expected insertion_points(const Call& call) {
  const Line& list = call.inputs[0].values;
  return tabulate(DType::i64, call.inputs[1].shape, [&](const Shape& index) {
    const auto equal = std::ranges::equal_range(list, element(call.inputs[1], index));
    const auto place = call.integer("right") != 0 ? equal.end() : equal.begin();
    return Estimate{static_cast<Real>(place - list.begin())};
  });
}

Expected nonzero_places(const Call& call) {
  const Array& x = call.inputs[0];
  std::vector<Shape> places;
  for_each_index(x.shape, [&](const Shape& index) {
    if (element(x, index) != 0) places.push_back(index);
  });
  return tabulate(DType::i64, {std::ssize(x.shape), std::ssize(places)}, [&](const Shape& index) {
    return Estimate{static_cast<Real>(places[index[1]][index[0]])};
  });
}

Expected unique_values(const Call& call) {
  Array x = call.inputs[0];
  x.shape = {count_of(x.shape)};
  x = sorted_by("topk", {"sort", {x}, {}}).array;
  x.values.erase(std::ranges::unique(x.values).begin(), x.values.end());
  x.shape = {std::ssize(x.values)};
  return {x, {}};
}

Expected nonzero_count(const Call& call) {
  return result_of({"sum", {converted(call.inputs[0], DType::boolean)}, call.attributes});
}

}  // namespace

References search_references() {
  return {{"sort", [](const Call& call) { return sorted_by("topk", call); }},
          {"argsort", [](const Call& call) { return sorted_by("argtopk", call); }},
          {"searchsorted", insertion_points},
          {"nonzero", nonzero_places},
          {"unique_values", unique_values},
          {"count_nonzero", nonzero_count}};
}

}  // namespace gpud::reference
