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

/// How a group takes one member's rows.
struct Split {
  int64_t lanes;  // threads that share a row
  int64_t group_rows;
};

/// Deals each member's rows to groups, in bands. `split` gives the Split of a member's number.
template <class SplitOf>
Grid plan_bands(const std::vector<const Task*>& members, size_t row_axis, Variant& variant,
                SplitOf split_of) {
  const Dims& shape = members[0]->shape();
  const int64_t vectors = element_count(shape.without_last(shape.size() - row_axis));
  Grid grid{0, {vectors}};
  int64_t first_band = 0;
  int64_t end_band = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    const Split split = split_of(i, vectors);
    const int64_t rows = members[i]->shape()[row_axis];
    variant.parts[i].is_chained = i > 0 && members[i]->is_chained;
    if (!variant.parts[i].is_chained) first_band = end_band;
    end_band = first_band + divide_up(rows, split.group_rows);
    grid.part_parameters.insert(grid.part_parameters.end(),
                                {first_band, end_band, rows, split.lanes});
  }
  grid.groups = vectors * end_band;
  return grid;
}

void plan_staging(const Task& task, int64_t depth, const Target& target, Variant& variant) {
  if (task.before.empty()) return;
  const int64_t room = std::min(std::max(threads_for(depth, INT32_MAX), least_staged_room),
                                std::max(max_staged(target), round_up(depth, warp_size)));
  variant.staged_length = static_cast<int>(room);
  variant.staged_items =
      target.is_software ? 1 : std::clamp(variant.staged_length / variant.group_size, 1, 16);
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
    return {lanes, size / lanes};
  }
  // Neighbouring teams read neighbouring packs. Fewer to a group waste bandwidth, but make more
  // groups.
  const bool is_narrow = vectors * divide_up(rows, 4 * pack) < many_groups && depth >= 4 * size;
  const int64_t neighbours = threads_for(divide_up(rows, pack), pack == 1   ? warp_size
                                                                : is_narrow ? 2
                                                                            : 4);
  const int64_t teams = std::max(std::min(neighbours, size), size / threads_for(depth, size));
  return {size / teams, teams * pack};
}

/// More share the cost of a block's scales, and fewer keep a warp's loads together. These were the
/// fastest on an H100.
int words_per_step(DType dtype, const Target& target) {
  if (target.is_software) return 1;
  return info(dtype).block_length > 32 ? 4 : 2;
}

}  // namespace

Grid plan_matvec(const Task& task, const Target& target, Variant& variant) {
  const std::vector<const Task*> members = members_of(task);
  std::vector<Part>& parts = variant.parts;
  variant.skeleton = Skeleton::matvec;
  plan_staging(task, task.shape().back(), target, variant);
  for (const Task* member : members) parts.push_back(part_of_matvec(*member));
  // A chain's rows must fall to the same groups, though only one matrix's offset may be aligned.
  for (size_t i = 1; i < parts.size(); ++i) {
    if (members[i]->is_chained) parts[i].pack = std::min(parts[i].pack, parts[i - 1].pack);
  }
  for (size_t i = parts.size() - 1; i > 0; --i) {
    if (members[i]->is_chained) parts[i - 1].pack = parts[i].pack;
  }
  for (Part& part : parts) part.vector_pack = vector_pack_of(task, part);

  Grid grid = plan_bands(members, task.shape().size() - 2, variant, [&](size_t i, int64_t vectors) {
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
  variant.group_size = std::min(variant.group_size, 128);
  variant.items = target.is_software ? 1 : std::min(4, variant.group_size);
  plan_staging(task, depth, target, variant);
  for (const Task* member : members) {
    variant.parts.push_back({.pack = words_per_step(member->operands[1].dtype, target)});
  }
  return plan_bands(members, shape.size() - 3, variant, [&](size_t i, int64_t /*vectors*/) {
    const int64_t steps = depth / (int64_t{8} * variant.parts[i].pack);
    // A lane should take a few steps, since the lanes' sums are added one by one.
    const int64_t lanes =
        threads_for(std::max({steps / 4, std::min(steps, warp_size), int64_t{variant.items}}),
                    variant.group_size);
    return Split{lanes, variant.group_size / lanes * variant.items};
  });
}

int64_t max_staged(const Target& target) {
  // A thread has up to eight f32 sums and an f64 total. Eight staged elements take the room of
  // nine.
  const uint64_t others = default_group_size(target) * (8 * sizeof(float) + sizeof(double));
  const uint64_t room = target.local_memory - std::min(others, target.local_memory);
  const auto longest = static_cast<int64_t>(std::bit_floor(room / 9 * 8 / sizeof(float)));
  return longest < warp_size ? 0 : std::min<int64_t>(longest, 16384);
}

// Measured on an H200 with k = 4,096, where staging costs far more through Vulkan.
int64_t most_staged_rows(const Target& target) {
  return target.api == Api::vulkan && !target.is_software ? 4096 : 32768;
}

}  // namespace gpud::core::kernels
