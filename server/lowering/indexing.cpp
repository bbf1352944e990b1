// Gathers and scatters. The host checks the indices before anything is written, which lets it name
// a bad one, and hands the kernels i32 whatever the device makes of i64.

#include <unordered_set>

#include "kernels/tasks/axes.hpp"
#include "protocol/tensor/scalar.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

constexpr int64_t indices_per_piece = int64_t{1} << 16;

/// Matches no element, so a Pick skips it.
constexpr int32_t no_index = -1;

Operand piece_of(const Operand& operand, size_t axis, int64_t piece) {
  const int64_t first = piece * indices_per_piece;
  return operand.part(axis, first, std::min(indices_per_piece, operand.shape()[axis] - first));
}

std::vector<int32_t> download_checked(Planner& planner, const Operand& given, int64_t extent) {
  std::vector<std::byte> bytes(footprint(given.view).size());
  planner.download(given, bytes.data());
  std::vector<int32_t> indices(given.shape()[0]);
  visit_dtype(given.dtype(), [&]<class S>(S) {
    for (size_t i = 0; i < indices.size(); ++i) {
      const auto index = static_cast<int64_t>(S::load(&bytes[i * sizeof(typename S::Bits)]));
      if (index < -extent || index >= extent) {
        fail(ErrorKind::invalid, "index ", index, " is out of range for an axis of ", extent);
      }
      indices[i] = static_cast<int32_t>(index < 0 ? index + extent : index);
    }
  });
  return indices;
}

void keep_last_of_repeats(std::vector<int32_t>& indices) {
  std::unordered_set<int32_t> seen;
  for (size_t i = indices.size(); i-- > 0;) {
    if (!seen.insert(indices[i]).second) indices[i] = no_index;
  }
}

/// As i32 from 0. For a scatter, no index is repeated within a piece.
Operand checked_indices(Planner& planner, const Operand& indices, int64_t extent, bool scatters) {
  const Operand distinct = scatters ? indices : indices.with(without_repeats(indices.view));
  const int64_t count = element_count(distinct.shape());
  const Operand given =
      planner.reshaped(is_contiguous(distinct.view) ? distinct : planner.store(distinct), {count});
  const Operand checked = planner.temporary(DType::i32, {count});
  const auto check_piece = [=, &planner](int64_t piece) {
    std::vector<int32_t> values = download_checked(planner, piece_of(given, 0, piece), extent);
    if (scatters) keep_last_of_repeats(values);
    planner.upload(piece_of(checked, 0, piece), values.data());
  };
  planner.repeat(divide_up(count, indices_per_piece), check_piece,
                 std::min(count, indices_per_piece) * 16);
  return planner.reshaped(checked, distinct.shape()).broadcast(indices.shape());
}

/// The call's indices, for an axis of `extent`. Unchecked ones stay on the device.
Operand indices_of(Planner& planner, const Call& call, int64_t extent, bool scatters) {
  const Operand& given = call.tensor(1);
  if (call.attributes.flag(AttributeKey::check_indices, true) || extent == 0)
    return checked_indices(planner, given, extent, scatters);
  if (scatters) return given;
  // A gather must write every element, or its output would show what the memory held before.
  const Expression distinct = given.with(without_repeats(given.view));
  return planner.store({Op::clip, {distinct, distinct.like(int64_t{0}), distinct.like(extent - 1)}})
      .broadcast(given.shape());
}

/// The operands have one shape, except that `indices` lacks the last axis.
void pick(Planner& planner, const Operand& output, const Operand& source, const Operand& indices) {
  const size_t last = indices.rank();
  if (is_quantized(output.dtype())) {
    const Operand units = output.as_units(last);
    pick(planner, units, source.as_units(last), indices.expanded(last, units.shape()[last]));
    return;
  }
  Task task{Pick{},
            {output.view, insert_axis(indices.view, last, source.shape()[last]), source.view}};
  task.after = {{Step::Kind::load, output.dtype(), 2}, {Step::Kind::store, output.dtype()}};
  if (source.view.empty()) return;
  simplify_axes(task.operands, output.view.strides[last] == 0 ? 0 : 2, 1);
  if (task.shape().size() == 1) {
    for (View& view : task.operands) view = insert_axis(view, 0);
  }
  planner.push(std::move(task), {output, indices, source});
}

/// `choices` broadcasts to the output, apart from its last axis, which the indices choose along.
void gather(Planner& planner, const Operand& output, const Operand& choices,
            const Operand& indices) {
  const Operand repeated = output.expanded(output.rank(), choices.shape().back());
  pick(planner, repeated, choices.broadcast(repeated.shape()), indices.broadcast(output.shape()));
}

}  // namespace

void take_into(Planner& planner, const Operand& output, const Operand& x, size_t axis,
               const Operand& indices) {
  Operand choices = x.with_axis_last(axis);
  for (size_t i = 0; i < indices.rank(); ++i) choices = choices.expanded(axis);
  Operand spread = indices;
  while (spread.rank() + axis < output.rank()) spread = spread.expanded(spread.rank());
  gather(planner, output, choices, spread);
}

void plan_take(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  const size_t axis = call.attributes.sole_axis(x.rank());
  take_into(planner, call.output, x, axis, indices_of(planner, call, x.shape()[axis], false));
}

void plan_take_along_axis(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  const size_t axis = call.attributes.axis(x.rank(), -1);
  gather(planner, call.output, x.with_axis_last(axis).expanded(axis),
         indices_of(planner, call, x.shape()[axis], false));
}

void plan_index_copy(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  const size_t axis = call.attributes.axis(x.rank(), 0);
  const int64_t extent = x.shape()[axis];
  Operand indices = indices_of(planner, call, extent, true);
  const int64_t count = indices.shape()[0];
  if (!x.coincides_with(call.output)) planner.assign(call.output, x);

  const Operand& source = call.tensor(2);
  while (indices.rank() + axis < x.rank()) indices = indices.expanded(indices.rank());
  indices = indices.broadcast(source.shape());
  const Operand targets = call.output.with_axis_last(axis).expanded(axis, count);
  // Pieces run in order, so the last of repeated indices wins between them too.
  planner.repeat(divide_up(count, indices_per_piece), [=, &planner](int64_t piece) {
    pick(planner, piece_of(targets, axis, piece),
         piece_of(source, axis, piece).expanded(source.rank(), extent),
         piece_of(indices, axis, piece));
  });
}

void assign_positions(Planner& planner, const Operand& output, const Operand& positions) {
  Operand words = output.expanded(output.rank(), 2);
  words.view.dtype = DType::i32;
  for (size_t axis = 0; axis < output.rank(); ++axis) words.view.strides[axis] *= 2;
  words.view.strides[output.rank()] = 1;
  const Expression is_high = Expression::counter({2}, {1});
  planner.assign(words, where(is_high, is_high.like(false), positions.expanded(positions.rank())));
}

}  // namespace gpud::core::server
