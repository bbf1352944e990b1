#include "kernels/assembly/map_grids.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace gpud::core::kernels {
namespace {

/// Fewer would not load and store whole runs of memory together.
constexpr int64_t least_threads_in_line = 32;

/// A launch with fewer elements is over before packs could gain anything, and does better with one
/// kernel for every alignment.
int64_t least_packed(const Target& target) {
  return int64_t{1024} * std::max(target.cores, 16);
}

/// With a transposed input, so many threads' packs make a run that is written whole.
constexpr int64_t packs_in_turned_run = 4;

/// How skeletons/packed_map.cl would take a task.
struct Packing {
  uint32_t packed_slots = 0;
  uint32_t repeated_slots = 0;
  int64_t items = 4;
  bool turns = false;
};

/// Nothing unless all outputs are packed, and each input is packed, repeated, transposed or
/// counted.
std::optional<Packing> packing_of(const Task& task, size_t axis) {
  Packing packing;
  for (size_t slot = 0; slot < task.stored_operands(); ++slot) {
    const View& view = task.operands[slot];
    const int64_t size = size_of(view.dtype);
    const bool is_output = has_step(task.after, Step::Kind::store, slot);
    const bool is_repeated = !is_output && view.strides[axis] == 0;
    if (!is_repeated && slot == 1 && std::holds_alternative<Pick>(task.kind)) return std::nullopt;
    if (is_repeated) {
      packing.repeated_slots |= 1U << slot;
    } else if ((size == 2 || size == 4) && has_aligned_rows(view, axis)) {
      packing.packed_slots |= 1U << slot;
      packing.items = std::max(packing.items, row_alignment / size);
    } else if (!is_output && axis > 0 && view.strides[axis - 1] == 1) {
      packing.turns = true;
    } else {
      return std::nullopt;
    }
  }
  return packing;
}

std::optional<Grid> in_packs(const Task& task, const Dims& shape, const Target& target,
                             Variant& variant) {
  const int64_t count = element_count(shape);
  if (count < least_packed(target) || variant.keeps_greatest) return std::nullopt;
  const std::optional<Packing> packing = packing_of(task, shape.size() - 1);
  if (!packing || shape.back() % packing->items != 0 ||
      packing->items > most_copies(task.after, target)) {
    return std::nullopt;
  }
  variant.packed_slots = packing->packed_slots;
  variant.repeated_slots = packing->repeated_slots;
  variant.items = static_cast<int>(packing->items);
  const int64_t lines = count / shape.back();
  const int64_t packs = shape.back() / packing->items;
  const int64_t side_by_side = packing->turns ? std::min(packs, packs_in_turned_run) : packs;
  return Grid{divide_up<int64_t>(lines * round_up(packs, side_by_side), variant.group_size),
              {lines, 0, side_by_side}};
}

Grid in_lines(int64_t lines, int64_t length, Variant& variant) {
  variant.keeps_to_lines = true;
  while (length < variant.items * least_threads_in_line) variant.items /= 2;
  const int64_t threads = divide_up<int64_t>(length, variant.items);
  return {divide_up<int64_t>(lines * threads, variant.group_size), {lines, 0, threads}};
}

Grid in_items(const Task& task, const Dims& shape, const Target& target, Variant& variant) {
  const int64_t count = element_count(shape);
  // Enough loads in flight to keep the memory busy; a long formula hides them by itself.
  const int wanted = target.is_software ? 2 : size_of(task.operands[0].dtype) < 4 ? 8 : 4;
  if (is_brief(count, target)) {
    variant.group_size = std::min(variant.group_size, 64);  // small groups start sooner
  } else {
    variant.items = std::clamp(most_copies(task.after, target), 1, wanted);
  }
  if (shape.size() > 1 && variant.items > 1 && shape.back() >= 2 * least_threads_in_line)
    return in_lines(count / shape.back(), shape.back(), variant);
  return {divide_up(count, int64_t{variant.group_size} * variant.items), {count}};
}

bool copies_long_16_bit_rows(const Task& task) {
  const auto has_rows = [](const View& view) {
    return size_of(view.dtype) == 2 && view.strides.back() == 1;
  };
  return only_stores(task.after, Step::Kind::load) && task.operands.size() == 2 &&
         task.shape().back() >= 256 && std::ranges::all_of(task.operands, has_rows);
}

Grid plan_realign(const Dims& shape, Variant& variant) {
  variant.skeleton = Skeleton::realign;
  const int64_t lines = element_count(shape.without_last(1));
  const int64_t packs = divide_up<int64_t>(shape.back() + 7, 8);
  return {divide_up(lines * packs, int64_t{variant.group_size}), {lines, packs}};
}

}  // namespace

Grid plan_map(const Task& task, const Target& target, Variant& variant) {
  const Dims& shape = task.shape();
  if (copies_long_16_bit_rows(task)) return plan_realign(shape, variant);
  variant.skeleton = Skeleton::map;
  const std::optional<Grid> packed = in_packs(task, shape, target, variant);
  return packed ? *packed : in_items(task, shape, target, variant);
}

Grid plan_pick(const Task& task, const Target& target, Variant& variant) {
  const Pick& pick = std::get<Pick>(task.kind);
  const Dims shape = task.shape().without_last(1);
  variant.skeleton = Skeleton::pick;
  variant.keeps_greatest = pick.keeps_greatest;
  variant.clips = pick.clips;
  variant.reports = pick.reports;
  const std::optional<Grid> packed = in_packs(task, shape, target, variant);
  Grid grid = packed ? *packed : in_items(task, shape, target, variant);
  const View& indices = task.operands[1];
  grid.own_parameters[1] = pick.first;
  grid.own_parameters[3] = pick.first + task.shape().back() + pick.left_over;
  grid.own_parameters[4] = static_cast<int64_t>(footprint(indices).size()) / size_of(indices.dtype);
  grid.own_parameters[5] = grid.groups * variant.group_size;
  return grid;
}

}  // namespace gpud::core::kernels
