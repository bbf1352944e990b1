#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "backends/interface/compilation.hpp"

namespace gpud::core::server {

/// The kernels that a session's next launch, or its verification, has had to wait for. Holding them
/// keeps their results for the device to take up.
class KernelWait {
 public:
  /// False for null, and for one that is done.
  bool must_wait_for(std::shared_ptr<Compilation> compilation) {
    if (!compilation) return false;
    const bool is_done = compilation->is_done();
    if (std::ranges::count(held_, compilation) == 0) {
      held_.push_back(compilation);
      if (!is_done) new_ = std::move(compilation);
    }
    return !is_done;
  }

  bool is_waiting() const { return !held_.empty() && !held_.back()->is_done(); }

  /// What the session has just begun to wait for, or null.
  std::shared_ptr<Compilation> take_new() { return std::move(new_); }

  /// Lets go of them, and gives the seconds that those which are done took.
  double end() {
    double seconds = 0;
    for (const auto& compilation : held_)
      seconds += compilation->is_done() ? compilation->seconds() : 0;
    held_.clear();
    return seconds;
  }

 private:
  std::vector<std::shared_ptr<Compilation>> held_;
  std::shared_ptr<Compilation> new_;
};

}  // namespace gpud::core::server
