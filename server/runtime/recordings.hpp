#pragma once

#include "base/lru_cache.hpp"
#include "server/runtime/bound_plan.hpp"

namespace gpud::core::server {

/// A session's legs as the device has recorded them: CUDA graphs, command buffers, or kernels whose
/// arguments are set. Each holds some of the driver's memory, so only so many are kept.
class Recordings {
 public:
  explicit Recordings(Device& device) : device_(device) {}

  /// One that now runs the leg's tasks, or null.
  Sequence* find(const BoundPlan& plan, Leg& leg);

  /// For a leg that has none. Recording takes longer than a few runs, so a leg whose recordings are
  /// never used again gets them ever more rarely.
  bool is_worth_making(const BoundPlan& plan, const Leg& leg) const;

  /// Null if the driver lacks the memory.
  Sequence* make(const BoundPlan& plan, Leg& leg);

  uint64_t made() const { return made_; }
  void clear() { recordings_.clear(); }

 private:
  struct Recording {
    std::unique_ptr<Sequence> sequence;
    std::vector<uint64_t> stamps;  // of what each launch is bound to
    uint64_t stamp;                // the leg's, when all last were up to date
  };

  static bool bring_up_to_date(Recording& recording, const BoundPlan& plan, const Leg& leg);

  static constexpr size_t max_recordings = 128;

  Device& device_;
  LruCache<uint64_t, Recording> recordings_{max_recordings};
  uint64_t made_ = 0;
};

}  // namespace gpud::core::server
