#include "translation.hpp"

namespace gpud::onnx {
namespace {

/// Row-major positions in `extents`, from an index for each. If one is out of range, so is the
/// position.
Value positions_of(const Values& indices, const Shape& extents) {
  Value position = indices[0].as(DType::i64).like(0);
  Value is_good = position == 0;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const auto extent = static_cast<double>(extents[axis]);
    const Value given = indices[axis].as(DType::i64);
    const Value index = where(given < 0, given + extent, given);
    is_good = is_good & (index >= 0) & (index < extent);
    position = position * extent + index;
  }
  return where(is_good, position, position.like(static_cast<double>(count_of(extents))));
}

/// Each element's index along an axis, in a form that broadcasts to `rank` dimensions.
Value indices_along(const Value& x, size_t axis, size_t rank) {
  return x.counting(x.shape()[axis]).padded_to(rank - axis);
}

/// Data as rows, and the row that each tuple of indices names.
std::pair<Value, Value> rows_named(const Value& data, const Value& tuples, size_t batch_axes) {
  const size_t depth = batch_axes + static_cast<size_t>(tuples.extent(-1));
  if (depth == batch_axes || depth > data.rank() || batch_axes >= tuples.rank() ||
      !std::equal(data.shape().begin(), data.shape().begin() + static_cast<ptrdiff_t>(batch_axes),
                  tuples.shape().begin()))
    refuse("indices of " + text_of(tuples.shape()) + " do not suit data of " +
           text_of(data.shape()));
  Values indices;
  for (size_t axis = 0; axis < batch_axes; ++axis)
    indices.push_back(indices_along(tuples, axis, tuples.rank() - 1));
  for (int64_t i = 0; i < tuples.extent(-1); ++i) indices.push_back(tuples.at(-1, i));
  const auto middle = data.shape().begin() + static_cast<ptrdiff_t>(depth);
  const Shape indexed(data.shape().begin(), middle);
  Shape rows(middle, data.shape().end());
  rows.insert(rows.begin(), count_of(indexed));
  return {data.reshaped(rows), positions_of(indices, indexed)};
}

Value gather_tuples(const Call& call) {
  const auto [rows, positions] =
      rows_named(call[0], call[1], static_cast<size_t>(call.integer("batch_dims", 0)));
  return take(rows, positions, 0);
}

Value gather_elements(const Call& call) {
  Value data = call[0];
  const size_t own = resolve_axis(call.integer("axis", 0), data.rank());
  for (int64_t axis = 0; axis < static_cast<int64_t>(data.rank()); ++axis) {
    if (axis != static_cast<int64_t>(own)) data = data.part(axis, 0, call[1].extent(axis));
  }
  return compute("take_along_axis", {data, call[1]}, {{"axis", own}});
}

Value scattered(const Call& call, const Value& rows, const Value& positions) {
  Shape shape = rows.shape();
  if (shape[0] == 0 && positions.count() > 0) refuse("it has indices into an empty axis");
  shape[0] = positions.count();
  const char* op = call.text("reduction", "none") == "add" ? "index_add" : "index_copy";
  return compute(op, {rows, positions.flattened(), call[2].reshaped(shape)})
      .reshaped(call[0].shape());
}

Value scatter_tuples(const Call& call) {
  const auto [rows, positions] = rows_named(call[0], call[1], 0);
  Shape shape = positions.shape();
  shape.insert(shape.end(), rows.shape().begin() + 1, rows.shape().end());
  require_shape("updates", call[2], shape);
  return scattered(call, rows, positions);
}

Value scatter_elements(const Call& call) {
  const Value& given = call[1];
  if (given.rank() != call[0].rank()) refuse("its indices and its data differ in rank");
  require_shape("updates", call[2], given.shape());
  const size_t own = resolve_axis(call.integer("axis", 0), given.rank());
  Values indices;
  for (size_t axis = 0; axis < given.rank(); ++axis)
    indices.push_back(axis == own ? given : indices_along(given, axis, given.rank()));
  return scattered(call, call[0].flattened(), positions_of(indices, call[0].shape()));
}

/// Of a vector's elements that are not zero. That costs a round trip, unless the vector is known.
/// What is asked must not depend on whether it is: a short one is known once the answer has come.
Value nonzero_places(const Call& call, const Value& vector) {
  const Value is_set = vector != 0;
  if (vector.count() == 0) return vector.list({});
  const Value ranks = compute("cumulative_sum", {is_set.as(DType::i32)}, {{"dtype", DType::i32}});
  Value places = vector.counting(vector.count());
  // "All" is -1 at every length, so that it can be guessed.
  const Value total = ranks.at(0, vector.count() - 1);
  const Value answer = where(total == static_cast<double>(vector.count()), total.like(-1), total);
  const int64_t count = call.guessable_contents(answer).values<int64_t>()[0];
  if (count < 0) return places;
  return compute(
      "index_copy",
      {places.like(0).broadcast({count}), where(is_set, ranks - 1, ranks.like(-1)), places},
      {{"check_indices", false}});
}

Value nonzero(const Call& call) {
  const Value x = call[0].padded_to(1);
  const Value places = nonzero_places(call, x.flattened());
  const Shape strides = strides_of(x.shape());
  Values rows;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const Value outer =
        compute("floor_divide", {places, places.like(static_cast<double>(strides[axis]))});
    rows.push_back(
        compute("remainder", {outer, places.like(static_cast<double>(x.shape()[axis]))}));
  }
  return stack(rows, 0);
}

Value compress(const Call& call) {
  const Value x = call.has("axis") ? call[0] : call[0].flattened();
  const int64_t axis = call.integer("axis", 0);
  return take(x,
              nonzero_places(call, call[1].part(0, 0, std::min(call[1].extent(0), x.extent(axis)))),
              axis);
}

Value reverse_sequences(const Call& call) {
  const Value& x = call[0];
  const size_t time = resolve_axis(call.integer("time_axis", 0), 2);
  const auto time_axis = static_cast<int64_t>(time);
  require_shape("lengths", call[1], {x.extent(1 - time_axis)});
  const Value lengths =
      required_up_to(call[1], x.extent(time_axis)).expanded(time_axis).padded_to(x.rank());
  const Value steps = indices_along(x, time, x.rank()).as(DType::i64);
  return compute("take_along_axis", {x, where(steps < lengths, lengths - 1 - steps, steps)},
                 {{"axis", time}});
}

}  // namespace

Translations indexing_ops() {
  return {{"Gather", "axis",
           [](const Call& call) { return take(call[0], call[1], call.integer("axis", 0)); }},
          {"GatherElements", "axis", gather_elements},
          {"GatherND", "batch_dims", gather_tuples},
          {"Scatter", "axis", scatter_elements},
          {"ScatterElements", "axis reduction=none|add", scatter_elements},
          {"ScatterND", "reduction=none|add", scatter_tuples},
          {"NonZero", "", nonzero},
          {"Compress", "axis", compress},
          {"ReverseSequence", "batch_axis time_axis", reverse_sequences}};
}

}  // namespace gpud::onnx
