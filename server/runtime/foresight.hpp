#pragma once

#include <algorithm>
#include <utility>

#include "server/runtime/bound_plan.hpp"

namespace gpud::core::server {

/// The kernels that a plan's later launches lack, which can be compiled while it waits for an
/// earlier one. Holding them keeps their results for the device to take up.
class Foresight {
 public:
  /// It looks at each task once, and only so far ahead of `next`.
  void look(Device& device, const BoundPlan& plan, size_t next) {
    constexpr size_t most_tasks = 2048;
    constexpr size_t most_kernels = 64;
    const size_t end = std::min(plan.tasks().size(), next + most_tasks);
    for (seen_ = std::max(seen_, next + 1); seen_ < end && held_.size() < most_kernels; ++seen_) {
      // The kernels of a task that has to be cut depend on its slices.
      if (plan.seconds_of(seen_) == 0) continue;
      try {
        note(device.compilation_for(plan.tasks()[seen_].task));
      } catch (const Error&) {
        continue;  // its own launch will report that
      }
    }
  }

  std::vector<std::weak_ptr<Compilation>> take_new() { return std::exchange(new_, {}); }

  void clear() { *this = {}; }

 private:
  void note(std::shared_ptr<Compilation> compilation) {
    if (!compilation || std::ranges::count(held_, compilation) > 0) return;
    new_.push_back(held_.emplace_back(std::move(compilation)));
  }

  size_t seen_ = 0;
  std::vector<std::shared_ptr<Compilation>> held_;
  std::vector<std::weak_ptr<Compilation>> new_;
};

}  // namespace gpud::core::server
