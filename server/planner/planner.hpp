#pragma once

#include "protocol/op_rules.hpp"
#include "server/planner/job_queue.hpp"

namespace gpud::core::server {

/// A tensor in device memory. The view's offset counts from the start of the block's allocation.
struct Operand {
  std::shared_ptr<const Block> block;
  View view;

  Operand with(const View& other) const { return {block, other}; }
  bool overlaps(const Operand& other) const {
    return block == other.block && footprint(view).overlaps(footprint(other.view));
  }
};

/// A call that has passed infer() and check_output().
struct Call {
  Op op;
  Signature signature;
  const Attributes& attributes;
  std::vector<Operand> inputs;
  Operand output;
};

/// Lowers ops to jobs. Each family has a file of its own, built on the methods here.
class Planner {
 public:
  Planner(MemoryPool& pool, JobQueue& jobs) : pool_(pool), jobs_(jobs) {}

  void plan(const Call& call);

  /// Inputs broadcast to the output, and may overlap it in any way.
  void map(const Operand& output, std::vector<Operand> inputs, std::vector<Step> steps);

  /// Converts to the output's dtype.
  void assign(const Operand& output, const Operand& input);

  /// Room for a dense view, which is free again once the jobs that use it have been queued.
  Operand temporary(const View& layout);

  /// A dense copy; axes that were broadcast stay so.
  Operand copy_of(const Operand& input, DType dtype);

  void push(Task task, std::vector<std::shared_ptr<const Block>> blocks);
  const Limits& limits() const { return jobs_.limits(); }

 private:
  void plan_elementwise(const Call& call);

  MemoryPool& pool_;
  JobQueue& jobs_;
};

void plan_reduction(Planner& planner, const Call& call);
void plan_matmul(Planner& planner, const Call& call);

}  // namespace gpud::core::server
