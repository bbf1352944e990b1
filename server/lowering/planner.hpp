#pragma once

#include "protocol/ops/attributes.hpp"
#include "server/lowering/expression.hpp"
#include "server/runtime/job_queue.hpp"

namespace gpud::core::server {

/// Queues jobs. These methods are what the lowerings of lowerings.hpp are built from.
class Planner {
 public:
  Planner(Device& device, MemoryPool& pool, JobQueue& jobs)
      : device_(device), pool_(pool), jobs_(jobs) {}

  const Limits& limits() const { return jobs_.limits(); }

  const Candidate& kernel_for(Workload workload) const;

  /// Calls of upload() and download() so far.
  uint64_t transfers() const { return transfers_; }

  /// Room for a dense view, which is free again once the jobs that use it have been queued.
  Operand temporary(const View& layout);
  Operand temporary(DType dtype, const Dims& shape) {
    return temporary(contiguous_view(dtype, shape));
  }

  /// Row-major, with each row padded so that it is aligned.
  Operand aligned_temporary(DType dtype, Dims shape);

  /// Converts and broadcasts to the output, which the expression's operands may overlap in any way.
  void assign(const Operand& output, const Expression& value);

  /// In a contiguous temporary.
  Operand store(const Expression& value);

  /// A dense copy; axes that were broadcast stay so.
  Operand copy_of(const Operand& input, DType dtype);

  /// Copies only if it must.
  Operand reshaped(const Operand& input, const Dims& shape);

  /// The same value, with as many parts stored as it takes to leave one task.
  Expression fitted(const Expression& value);

  /// A vector that the host works out.
  Operand table(DType dtype, int64_t length, const std::function<Number(int64_t)>& entry);

  /// Calls `step` when the jobs before it have been queued, and puts the jobs that it plans ahead
  /// of all others. So its temporaries are not held until then, and it may upload and download.
  void later(std::function<void()> step, uint64_t bytes_moved = 0);

  /// Calls `step` with 0, 1, 2, ..., each as by later().
  void repeat(int64_t count, std::function<void(int64_t)> step, uint64_t bytes_moved = 0);

  /// For a step of later(). The operand is contiguous, and at most max_payload_size bytes.
  void upload(const Operand& operand, const void* bytes);
  void download(const Operand& operand, void* bytes);

  /// The task's operands are `stored`, then the counters.
  void push(Task task, const std::vector<Operand>& stored);

 private:
  bool fits(const Expression& value) const;
  void map(const Operand& output, Listing listing);

  Device& device_;
  MemoryPool& pool_;
  JobQueue& jobs_;
  uint64_t transfers_ = 0;
};

}  // namespace gpud::core::server
