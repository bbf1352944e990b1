#pragma once

#include <compare>

#include "base/lru_cache.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core::server {

/// Decides which results of a run of commands are deferred: never stored, but computed within the
/// op that they lead to. Decisions are cached by the commands' structure, which leaves out ids,
/// sizes, scalars, and which op of a kind each is.
///
/// A deferred buffer is allocated, written once, read and released within the run. Only
/// element-wise ops of its own shape read it, through the view that it was written with.
class FusionPlanner {
 public:
  static constexpr size_t max_cached_plans = 1024;

  /// True at the position of each Allocate whose buffer is deferred. Commands need not be valid.
  std::vector<bool> plan(const std::vector<Command>& commands);

  size_t cached_plans() const { return plans_.size(); }

  /// One thing that a command does to a buffer. An op's inputs come just before its output.
  struct Use {
    enum class Role : uint8_t {
      allocate,
      release,
      download,
      input,
      fusable_input,  // could take an expression in place of memory
      output,
      deferrable_output,
      anything,  // to any buffer
    };

    Role role;
    uint32_t buffer;  // counted from 0, and anew after a release

    auto operator<=>(const Use&) const = default;
  };

 private:
  /// A plan weighs its uses, but no less than this, which bounds both their number and their size.
  static constexpr size_t least_weight = 1024;

  LruCache<std::vector<Use>, std::vector<bool>> plans_{max_cached_plans * least_weight};
};

}  // namespace gpud::core::server
