#pragma once

#include <list>

#include "backends/interface/device.hpp"

namespace gpud::core::server {

/// The task's estimated seconds, or 0 if it has to be cut.
double seconds_if_whole(const Task& task, const Limits& limits);

/// Tasks in the order that they must run, cut as they come up into slices that keep to the device's
/// limits and end soon enough for other sessions to take turns.
///
/// The last axis is never cut in a Reduce, a Map with folds, or a product that has a formula or
/// whose output cannot hold partial sums, and nor are an Attention's keys, or a chunk that is
/// summed or sorted. graph/reach.hpp keeps those short enough. Siblings are parted before any of
/// them is cut.
class Slices {
 public:
  struct Slice {
    BoundTask bound;
    double seconds = 0;  // its estimate, once it needs no more cutting
  };

  /// The limits must outlive it.
  explicit Slices(const Limits& limits) : limits_(limits) {}

  void add(BoundTask task) { slices_.push_back({std::move(task)}); }
  bool is_empty() const { return slices_.empty(); }

  const Slice& front();
  void pop() { slices_.pop_front(); }
  void clear() { slices_.clear(); }

 private:
  const Limits& limits_;
  std::list<Slice> slices_;
};

}  // namespace gpud::core::server
