#include "server/tuning/trial.hpp"

#include <chrono>
#include <cmath>

namespace gpud::core::server {
namespace {

constexpr double warming_seconds = 0.5;
constexpr double round_seconds = 0.02;

Op op_of(Workload workload) {
  if (workload.is_matmul()) return Op::matmul;
  if (workload.kind == Workload::Kind::convolution) return Op::conv2d;
  return workload.kind == Workload::Kind::attention ? Op::scaled_dot_product_attention
                                                    : Op::quantized_matmul;
}

/// The share of a result by which two right kernels may differ.
double tolerance_of(DType dtype) {
  if (dtype == DType::bf16) return 0x1p-5;
  return dtype == DType::f16 ? 0x1p-8 : 0x1p-20;
}

}  // namespace

Trial::Trial(Device& device, const DeviceInfo& info, MemoryPool& pool, const Limits& limits,
             Workload workload)
    : device_(device),
      info_(info),
      pool_(pool),
      workload_(workload),
      usual_(device, info, pool, limits),
      problems_(usual_, workload) {}

void Trial::prepare(const Candidate& kernel) {
  compare(kernel, {&timed(), 1});
}

void Trial::warm_up() {
  const Runner::Job job = job_for(usual_, timed());
  for (double seconds = 0; seconds < warming_seconds;) seconds += seconds_for(usual_, job, 4);
}

double Trial::seconds_for(Runner& runner, const Runner::Job& job, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) runner.run(job);
  device_.finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Trial::measure(const Candidate& kernel) {
  Runner runner = runner_with(kernel);
  const Runner::Job job = job_for(runner, timed());

  // Other work can only slow a round down, so the fastest counts.
  double fastest = HUGE_VAL;
  int repeats = 1;
  for (int round = 0; round < 5; ++round) {
    fastest = std::min(fastest, seconds_for(runner, job, repeats) / repeats);
    repeats = static_cast<int>(std::ceil(round_seconds / fastest));
  }
  const auto terms = static_cast<double>(element_count(job.output.view.shape) * timed().terms);
  return std::round(2 * terms / fastest / 1e7) / 100;
}

void Trial::check(const Candidate& kernel) {
  compare(kernel, problems_.odd());
}

const Problem& Trial::timed() {
  if (!timed_) timed_ = problems_.timed();
  return *timed_;
}

Runner Trial::runner_with(const Candidate& kernel) const {
  Limits limits = usual_.limits;
  limits.tuning[workload_] = kernel;
  if (workload_.kind == Workload::Kind::large_matmul)
    limits.tuning[{Workload::Kind::small_matmul, workload_.dtype}] = kernel;
  return {device_, info_, pool_, limits};
}

Runner::Job Trial::job_for(Runner& runner, const Problem& problem) {
  Runner::Job job = runner.prepare(op_of(workload_), problem.inputs, problem.attributes);
  usual_.run(usual_.prepare(Op::astype, {Number(std::nan(""))},
                            {{dtype_attribute(job.output.view.dtype)}}, job.output));
  return job;
}

void Trial::compare(const Candidate& kernel, std::span<const Problem> problems) {
  Runner runner = runner_with(kernel);
  std::vector<Runner::Job> jobs;
  for (const Problem& problem : problems) {
    jobs.push_back(job_for(runner, problem));
    jobs.push_back(job_for(usual_, problem));
  }
  runner.run_all(jobs);
  for (size_t i = 0; i < jobs.size(); i += 2) require_agreement(jobs[i].output, jobs[i + 1].output);
}

void Trial::require_agreement(const Runner::Tensor& tried, const Runner::Tensor& usual) {
  const auto widened = [&](const Runner::Tensor& x) {
    return usual_.apply(Op::astype, {x}, {{dtype_attribute(DType::f32)}});
  };
  const Runner::Tensor expected = widened(usual);
  const Runner::Tensor gap =
      usual_.apply(Op::abs, {usual_.apply(Op::subtract, {widened(tried), expected})});
  const Runner::Tensor size =
      usual_.apply(Op::add, {usual_.apply(Op::abs, {expected}), Number(1.0)});
  float share = 0;
  usual_.download(usual_.apply(Op::max, {usual_.apply(Op::divide, {gap, size})}), &share);
  const DType coarsest =
      workload_.kind == Workload::Kind::attention ? workload_.dtype : tried.view.dtype;
  if (std::isnan(share) || share > tolerance_of(coarsest)) {
    fail(ErrorKind::internal, "it gave a wrong result of shape ", tried.view.shape, ", off by ",
         share);
  }
}

}  // namespace gpud::core::server
