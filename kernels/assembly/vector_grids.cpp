#include "kernels/assembly/vector_grids.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"

namespace gpud::core::kernels {
namespace {

constexpr int64_t warp_size = 32;  // threads whose loads a GPU combines

/// Staged vectors up to this long share a kernel, as do those of each doubling from there.
constexpr int64_t least_staged_room = 1024;

/// So many groups keep a large GPU busy.
constexpr int64_t many_groups = 256;

/// A band has rows for at least so many threads, or for half of a group.
constexpr int least_busy_threads = 256;

/// Every group rounds the vector anew, so the best is one for each core.
int rounding_group_size(const Target& target) {
  const bool has_one_for_core = !target.is_software && target.max_group_size >= threads_per_core &&
                                target.subgroups.can_make_up(threads_per_core);
  return has_one_for_core ? threads_per_core : largest_group_size(target);
}

/// How a group takes one member's rows in a round.
struct Split {
  int64_t lanes;  // threads that share a row
  int64_t team_rows;
};

/// Every group repeats the staging, so there are only as many as the device runs at once.
int64_t rows_of_staged_band(const std::vector<const Task*>& members, size_t row_axis,
                            int64_t vectors, const Target& target, const Variant& variant) {
  int64_t rows = 0;
  int64_t bands = int64_t{target.cores} * variant.groups_per_core / vectors + 1;
  for (const Task* member : members) {
    if (member->is_chained && member != members[0]) continue;
    rows += member->shape()[row_axis];
    --bands;  // its last may be short
  }
  return divide_up(rows, std::max<int64_t>(bands, 1));
}

/// Deals each member's rows to groups, in bands. `split_of` gives the Split of a member's number.
template <class SplitOf>
Grid plan_bands(const std::vector<const Task*>& members, size_t row_axis, const Target& target,
                Variant& variant, SplitOf split_of) {
  const Dims& shape = members[0]->shape();
  const int64_t vectors = element_count(shape.without_last(shape.size() - row_axis));
  const int subgroup_size = subgroup_size_for(*members[0], target, variant);
  Grid grid{0, {vectors}};
  int64_t first_band = 0;
  int64_t end_band = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    Part& part = variant.parts[i];
    const auto [lanes, team_rows] = split_of(i, vectors);
    const int64_t rows = members[i]->shape()[row_axis];
    int64_t band_rows = variant.group_size / lanes * team_rows;
    if (variant.staged_length > 0) {
      const int64_t share = rows_of_staged_band(members, row_axis, vectors, target, variant);
      const int64_t least = std::min(band_rows / 2, least_busy_threads * team_rows / lanes);
      band_rows = round_up(std::max(share, least), part.along_k ? team_rows : band_rows);
    }
    part.is_in_subgroup = part.along_k && subgroup_size > 1 && lanes <= subgroup_size;
    part.is_chained = i > 0 && members[i]->is_chained;
    if (!part.is_chained) first_band = end_band;
    end_band = first_band + divide_up(rows, band_rows);
    grid.part_parameters.insert(grid.part_parameters.end(),
                                {first_band, end_band, rows, band_rows, lanes});
  }
  grid.groups = vectors * end_band;
  return grid;
}

void plan_staging(int64_t depth, const Target& target, Variant& variant) {
  const int64_t longest = variant.rounds_vector ? max_rounded(target) : max_staged(target);
  variant.staged_length = static_cast<int>(
      std::min(std::max(threads_for(depth, INT32_MAX), least_staged_room), longest));
  if (variant.rounds_vector) variant.group_size = rounding_group_size(target);
  variant.staged_items =
      target.is_software ? 4
                         : std::clamp(variant.staged_length / variant.group_size / 4 * 4, 4, 16);
  variant.groups_per_core = threads_per_core / variant.group_size;
}

/// The local memory that is left beside what each thread may need.
uint64_t room_beside(uint64_t thread_bytes, int threads, const Target& target) {
  return target.local_memory - std::min(threads * thread_bytes, target.local_memory);
}

bool is_short_float(DType dtype) {
  return accumulator_of(dtype) == DType::f32;
}

/// Only the matrix decides the order of the sums, so that it is the same for any kind of vector.
Part part_of_matvec(const Task& task) {
  const size_t k_axis = task.shape().size() - 1;
  const View& matrix = task.operands[1];
  Part part{.dtype = std::get<Matvec>(task.kind).dtype,
            .along_k = matrix.strides[k_axis] == 1 || matrix.shape[k_axis - 1] == 1};
  part.steps = 4;
  if (is_short_float(part.dtype) && is_short_float(matrix.dtype) &&
      has_aligned_rows(matrix, part.along_k ? k_axis : k_axis - 1)) {
    part.pack = static_cast<int>(row_alignment / size_of(matrix.dtype));
  }
  return part;
}

int vector_pack_of(const Task& task, const Part& part) {
  if (!task.before.empty() || !part.along_k) return 1;
  const View& vector = task.operands[vector_slot];
  const auto pack = static_cast<int>(row_alignment / size_of(vector.dtype));
  const bool is_wide = is_short_float(vector.dtype) && pack <= part.pack &&
                       has_aligned_rows(vector, vector.rank() - 1);
  return is_wide ? pack : 1;
}

Split split_matvec(const Dims& shape, int64_t vectors, const Part& part, int64_t size) {
  const int64_t rows = shape[shape.size() - 2];
  const int64_t depth = shape.back();
  const int64_t pack = part.pack;
  if (part.along_k) {
    const int64_t most_lanes = vectors * rows < size ? size : std::min(size, warp_size);
    const int64_t lanes = threads_for(divide_up(depth, 4 * pack), most_lanes);
    return {lanes, 1};
  }
  // Neighbouring teams read neighbouring packs. Fewer to a group waste bandwidth, but make more
  // groups.
  const bool is_narrow = vectors * divide_up(rows, 4 * pack) < many_groups && depth >= 4 * size;
  const int64_t neighbours = threads_for(divide_up(rows, pack), pack == 1   ? warp_size
                                                                : is_narrow ? 2
                                                                            : 4);
  const int64_t teams = std::max(std::min(neighbours, size), size / threads_for(depth, size));
  return {size / teams, pack};
}

/// More share the cost of a block's scales, and fewer keep a warp's loads together. These were the
/// fastest on an H100.
int words_per_step(DType dtype, const Target& target) {
  if (target.is_software) return 1;
  return info(dtype).block_length > 32 ? 4 : 2;
}

/// A count of steps in flight that leaves a lane few spare ones.
int steps_in_flight(int64_t steps, int most) {
  return static_cast<int>(divide_up(steps, divide_up<int64_t>(steps, most)));
}

Grid plan_rounded_product(const std::vector<const Task*>& members, int64_t depth,
                          const Target& target, Variant& variant) {
  variant.rounds_vector = true;
  variant.items = target.is_software ? 1 : 2;
  plan_staging(depth, target, variant);
  variant.parts.resize(members.size());
  const size_t row_axis = members[0]->shape().size() - 3;
  return plan_bands(members, row_axis, target, variant, [&](size_t i, int64_t /*vectors*/) {
    Part& part = variant.parts[i];
    part.pack = 4;
    const int64_t steps = depth / (int64_t{8} * part.pack);
    const int64_t lanes = threads_for(std::max<int64_t>(steps, variant.items), warp_size);
    part.steps = steps_in_flight(divide_up(steps, lanes), 2);
    return Split{lanes, variant.items};
  });
}

}  // namespace

Grid plan_matvec(const Task& task, const Target& target, Variant& variant) {
  const std::vector<const Task*> members = members_of(task);
  std::vector<Part>& parts = variant.parts;
  variant.skeleton = Skeleton::matvec;
  if (!task.before.empty()) plan_staging(task.shape().back(), target, variant);
  for (const Task* member : members) parts.push_back(part_of_matvec(*member));
  // A chain's rows must fall to the same groups, though only one matrix's offset may be aligned.
  for (size_t i = 1; i < parts.size(); ++i) {
    if (members[i]->is_chained) parts[i].pack = std::min(parts[i].pack, parts[i - 1].pack);
  }
  for (size_t i = parts.size() - 1; i > 0; --i) {
    if (members[i]->is_chained) parts[i - 1].pack = parts[i].pack;
  }
  for (Part& part : parts) part.vector_pack = vector_pack_of(task, part);

  Grid grid =
      plan_bands(members, task.shape().size() - 2, target, variant, [&](size_t i, int64_t vectors) {
        return split_matvec(members[i]->shape(), vectors, parts[i], variant.group_size);
      });
  grid.own_parameters[1] = std::get<Matvec>(task.kind).accumulate ? 1 : 0;
  return grid;
}

Grid plan_block_product(const Task& task, const Target& target, Variant& variant) {
  const std::vector<const Task*> members = members_of(task);
  const Dims& shape = task.shape();
  const int64_t depth = shape[shape.size() - 2] * shape.back();
  variant.skeleton = Skeleton::block_product;
  if (std::get<BlockProduct>(task.kind).is_fast && depth <= max_rounded(target))
    return plan_rounded_product(members, depth, target, variant);

  variant.group_size = std::min(variant.group_size, 128);
  variant.items = target.is_software ? 1 : std::min(4, variant.group_size);
  if (!task.before.empty()) {
    plan_staging(depth, target, variant);
    variant.groups_per_core /= 2;  // a thread needs more registers
  }
  for (const Task* member : members) {
    variant.parts.push_back({.pack = words_per_step(member->operands[1].dtype, target)});
  }
  return plan_bands(members, shape.size() - 3, target, variant, [&](size_t i, int64_t /*vectors*/) {
    const int64_t steps = depth / (int64_t{8} * variant.parts[i].pack);
    // A lane should take a few steps, since the lanes' sums are added one by one.
    const int64_t lanes =
        threads_for(std::max({steps / 4, std::min(steps, warp_size), int64_t{variant.items}}),
                    variant.group_size);
    return Split{lanes, variant.items};
  });
}

int64_t max_staged(const Target& target) {
  // A thread has up to eight f32 sums and an f64 total. Eight staged elements take the room of
  // nine.
  const uint64_t room =
      room_beside(8 * sizeof(float) + sizeof(double), default_group_size(target), target);
  const auto longest = static_cast<int64_t>(std::bit_floor(room / 9 * 8 / sizeof(float)));
  return longest < warp_size ? 0 : std::min<int64_t>(longest, 16384);
}

int64_t max_rounded(const Target& target) {
  const Subgroups& subgroups = target.subgroups;
  const int threads = rounding_group_size(target);
  if (!subgroups.has_byte_dots || subgroups.size < 4 || threads < warp_size ||
      !subgroups.can_make_up(threads)) {
    return 0;
  }
  // A thread has up to two sums and a total. Sixteen elements take twenty bytes.
  const uint64_t room = room_beside(3 * sizeof(float), threads, target);
  return static_cast<int64_t>(room / 20 * 16 / least_staged_room) * least_staged_room;
}

void name_staged_operands(const Task& task, Variant& variant) {
  if (variant.before.empty()) variant.before = {{Step::Kind::load, DType::f32, vector_slot}};
  for (const Step& step : variant.before) {
    if (step.kind != Step::Kind::load) continue;
    const View& view = task.operands[step.slot];
    if (size_of(view.dtype) == 4 && has_aligned_rows(view, view.rank() - 1))
      variant.packed_slots |= 1U << step.slot;
  }
}

}  // namespace gpud::core::kernels
