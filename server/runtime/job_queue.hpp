#pragma once

#include <list>

#include "server/runtime/cost.hpp"
#include "server/runtime/memory_pool.hpp"

namespace gpud::core::server {

/// A task and the memory of its stored operands, whose offsets count from the start of their
/// allocations.
struct DeviceJob {
  Task task;
  std::vector<std::shared_ptr<const Block>> blocks;
  double seconds = 0;  // its estimate, which JobQueue::front() sets
};

/// Something for the host to do between two tasks.
struct HostStep {
  std::function<void()> run;
  uint64_t bytes_moved;  // to and from the device
};

/// Tasks that were cut and recorded before.
struct RecordedJob {
  std::shared_ptr<Sequence> sequence;
  double seconds;
  size_t launches;
};

using Job = std::variant<DeviceJob, HostStep, RecordedJob>;

/// The most elements of an operand, `stride` apart, that a task can be sure to reach on this device
/// if its other axes are cut short.
int64_t longest_run(DType dtype, int64_t stride, const Limits& limits);

/// Jobs in the order that they must run, cut as they come up into slices that keep to the device's
/// limits and end soon enough for other sessions to take turns.
///
/// The last axis is never cut in a Reduce, a Map with folds, or a product that has a formula or
/// whose output cannot hold partial sums; there it must be within longest_run() and max_depth. So
/// must an Attention's keys. Siblings are parted before any of them is cut.
class JobQueue {
 public:
  explicit JobQueue(Limits limits) : limits_(std::move(limits)) {}

  const Limits& limits() const { return limits_; }

  /// Only while it is empty.
  void set_portable_dtypes(DTypeSet dtypes) { limits_.portable_dtypes = dtypes; }

  void push(Job job) { jobs_.push_back(std::move(job)); }

  /// The next slice, or null.
  const Job* front();
  void pop() { jobs_.pop_front(); }

  /// Runs and pops what front() gave. The jobs that a HostStep pushes come next.
  void run_front(Device& device);

  void clear() { jobs_.clear(); }

 private:
  Limits limits_;
  std::list<Job> jobs_;
  std::vector<Memory*> memory_;
};

}  // namespace gpud::core::server
