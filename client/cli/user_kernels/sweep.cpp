#include "user_kernels/sweep.hpp"

#include <algorithm>

namespace gpuctl::kernels {
namespace {

constexpr double seconds_for_a_group = 0.05;

/// The likeliest to be good come first, in case time runs out.
std::vector<gpud::Shape> groups_to_try(const StagedKernel& staged) {
  const gpud::Shape& usual = staged.usual_group();
  const auto& fixed = staged.kernel().info().fixed_group;
  const bool is_flat = usual.size() == 1 || staged.grid().size() == 1;
  std::vector<gpud::Shape> groups;
  for (const int64_t size : {256, 128, 512, 64, 1024, 32}) {
    for (const int64_t width : is_flat ? gpud::Shape{size} : gpud::Shape{32, 16, 64, 8}) {
      gpud::Shape group(usual.size(), 1);
      group[0] = width;
      if (!is_flat) group[1] = std::max<int64_t>(size / width, 1);
      for (size_t axis = 0; axis < group.size(); ++axis) {
        if (fixed[axis] > 0) group[axis] = fixed[axis];
      }
      if (group != usual && std::ranges::count(groups, group) == 0 && staged.takes_group(group))
        groups.push_back(std::move(group));
    }
  }
  return groups;
}

bool divides(const gpud::Shape& group, const gpud::Shape& grid) {
  for (size_t axis = 0; axis < std::min(group.size(), grid.size()); ++axis) {
    if (grid[axis] % group[axis] != 0) return false;
  }
  return true;
}

/// A coarse clock may not tick during a short kernel, and rates divide by the time.
gpud_timing time_group(const StagedKernel& staged, const gpud::Shape& group) {
  gpud_timing timing = staged.measure(group, seconds_for_a_group).device;
  timing.median = std::max(timing.median, 1e-9);
  return timing;
}

/// Only the winners are checked, since that takes a download.
size_t fastest_that_agrees(StagedKernel& staged, const Results& usual,
                           std::optional<double> tolerance, std::vector<GroupTiming>& groups) {
  while (true) {
    const auto fastest = std::ranges::min_element(groups, {}, [](const GroupTiming& one) {
      return std::pair(!one.fault.empty(), one.timing.median);
    });
    if (fastest == groups.begin()) return 0;
    staged.reset();
    staged.run(fastest->group);
    fastest->fault = Results(staged).difference_from(usual, tolerance);
    if (fastest->fault.empty()) return fastest - groups.begin();
  }
}

}  // namespace

void sweep_groups(StagedKernel& staged, const Results& usual, const KernelOptions& options,
                  Deadline deadline, Entry& entry) {
  entry.groups.push_back({staged.usual_group(), time_group(staged, staged.usual_group())});
  if (!options.group.empty()) return;
  for (const gpud::Shape& group : groups_to_try(staged)) {
    if (!options.is_guarded && !divides(group, staged.grid())) {
      entry.has_skipped_groups = true;
      continue;
    }
    entry.ran_out_of_time = std::chrono::steady_clock::now() > deadline;
    if (entry.ran_out_of_time) break;
    GroupTiming& tried = entry.groups.emplace_back(GroupTiming{group});
    try {
      tried.timing = time_group(staged, group);
    } catch (const gpud::Error& error) {
      tried.fault = error.what();
      // A kernel that takes one size for granted may crash in another. No winner can be checked.
      if (error.status() == GPUD_ERROR_STATE_LOST) return;
      staged.reset();
    }
  }
  entry.best_group = fastest_that_agrees(staged, usual, options.tolerance, entry.groups);
}

}  // namespace gpuctl::kernels
