#pragma once

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

struct Grid {
  int64_t groups;
  std::array<int64_t, own_parameter_count> own_parameters;
  std::vector<int64_t> part_parameters;  // part_parameter_count for each part
};

/// Picks the task's skeleton and spreads the work over groups. Sets those parts of `variant`.
Grid plan_grid(const Task& task, const Target& target, Variant& variant);

/// For a task that has no other kernel to fall back on. Throws if the tile has too many threads.
void use_tile(const Tile& tile, const Target& target, Variant& variant);

/// What Variant::subgroup_size will be, once the variant has its group size.
int subgroup_size_for(const Task& task, const Target& target, const Variant& variant);

/// So many threads keep a core busy, and can have 64 registers each.
constexpr int threads_per_core = 1024;

/// How often a kernel may repeat a formula's code. A GPU needs several even of an activation.
int most_copies(const Formula& formula, const Target& target);

/// The results that a thread finishes together: a power of two.
int items_at_once(const Formula& formula, const Target& target);

/// Whether the device runs so many threads at once. Such a launch is over soonest if its code is
/// short.
bool is_brief(int64_t threads, const Target& target);

/// Of our kernels without tiles. The largest is for long rows and staged vectors.
constexpr int usual_largest_group = 512;
int default_group_size(const Target& target);
int largest_group_size(const Target& target, int most = usual_largest_group);

/// The least power of two that covers `count`, but no more than `most`.
int64_t threads_for(int64_t count, int64_t most);

/// The longest last axis of a Map with folds.
int64_t max_row(const Target& target);

}  // namespace gpud::core::kernels
