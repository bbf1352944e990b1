#include "server/tuning/trial.hpp"

#include <bit>
#include <chrono>
#include <cmath>
#include <random>

namespace gpud::core::server {
namespace {

using Kind = Workload::Kind;

constexpr double warming_seconds = 0.5;
constexpr double round_seconds = 0.02;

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
      timed_(timed_problem()) {}

void Trial::prepare(const Candidate& kernel) {
  Runner runner = runner_with(kernel);
  compare(runner, timed_);
}

void Trial::warm_up() {
  const Runner::Job job = job_for(usual_, timed_);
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
  const Runner::Job job = job_for(runner, timed_);

  // Other work can only slow a round down, so the fastest counts.
  double fastest = HUGE_VAL;
  int repeats = 1;
  for (int round = 0; round < 5; ++round) {
    fastest = std::min(fastest, seconds_for(runner, job, repeats) / repeats);
    repeats = static_cast<int>(std::ceil(round_seconds / fastest));
  }
  const Dims& factor = timed_.inputs[1].view.shape;
  const auto terms =
      static_cast<double>(element_count(job.output.view.shape) * factor[factor.size() - 2]);
  return std::round((workload_.kind == Kind::attention ? 4 : 2) * terms / fastest / 1e7) / 100;
}

void Trial::check(const Candidate& kernel) {
  Runner runner = runner_with(kernel);
  for (const Problem& problem : odd_problems()) compare(runner, problem);
}

Runner Trial::runner_with(const Candidate& kernel) const {
  Limits limits = usual_.limits;
  limits.tuning[workload_] = kernel;
  if (workload_.kind == Kind::large_matmul)
    limits.tuning[{Kind::small_matmul, workload_.dtype}] = kernel;
  return {device_, info_, pool_, limits};
}

/// Whole numbers from -2 to 2, whose sums of products are exact. Each row is a window on one list.
Runner::Tensor Trial::random(const Dims& shape) {
  constexpr int64_t step = 7;
  const int64_t columns = shape.back();
  const int64_t rows = element_count(shape) / columns;
  std::mt19937 generator(++seed_);
  std::vector<int8_t> values(rows * step + columns);
  for (int8_t& value : values) value = static_cast<int8_t>(static_cast<int>(generator() % 5) - 2);
  const Runner::Tensor list = usual_.allocate(DType::i8, {std::ssize(values)});
  usual_.upload(list, values.data());

  const Runner::Tensor windows = list.with({DType::i8, 0, {rows, columns}, {step, 1}});
  return usual_.apply(Op::astype, {windows}, {{dtype_attribute(workload_.dtype)}})
      .with(contiguous_view(workload_.dtype, shape));
}

/// The large matmul takes the device about 20 ms at most.
Trial::Problem Trial::timed_problem() {
  const double most = std::cbrt(usual_.limits.rates.flops * 0.01);
  const auto side =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp(most, 256.0, 4096.0))));
  if (workload_.kind == Kind::attention) {
    const Dims shape{side / 128, side / 2, 128};
    return {{random(shape), random(shape), random(shape)}};
  }
  const int64_t extent =
      workload_.kind == Kind::large_matmul ? side : std::max<int64_t>(side / 4, 128);
  return {{random({extent, extent}), random({extent, extent})}};
}

std::vector<Trial::Problem> Trial::odd_problems() {
  std::vector<Problem> problems;
  if (workload_.kind == Kind::attention) {
    for (const int64_t features : {40, 64, 104}) {
      Problem problem{
          {random({4, 201, features}), random({2, 333, features}), random({2, 333, features})}};
      problems.push_back(problem);
      problem.attributes.items = {{AttributeKey::is_causal, {1}},
                                  {AttributeKey::offset, {features - 50}}};
      problems.push_back(problem);
    }
    return problems;
  }
  const auto matrix = [&](int64_t rows, int64_t columns, bool is_transposed) {
    const Runner::Tensor stored =
        random(is_transposed ? Dims{2, columns, rows} : Dims{2, rows, columns});
    return is_transposed ? stored.with(transposed(stored.view)) : stored;
  };
  for (const bool a_transposed : {false, true}) {
    for (const bool b_transposed : {false, true}) {
      Problem& problem = problems.emplace_back();
      problem.inputs = {matrix(267, 299, a_transposed), matrix(299, 277, b_transposed)};
      if (a_transposed && b_transposed) {
        problem.attributes.items = {{AttributeKey::dtype, {static_cast<int64_t>(DType::f32)}}};
      }
    }
  }
  return problems;
}

Runner::Job Trial::job_for(Runner& runner, const Problem& problem) {
  const Op op = workload_.kind == Kind::attention ? Op::scaled_dot_product_attention : Op::matmul;
  Runner::Job job = runner.prepare(op, problem.inputs, problem.attributes);
  usual_.run(usual_.prepare(Op::astype, {Number(std::nan(""))},
                            {{dtype_attribute(job.output.view.dtype)}}, job.output));
  return job;
}

void Trial::compare(Runner& runner, const Problem& problem) {
  const auto result_of = [&](Runner& by) {
    const Runner::Job job = job_for(by, problem);
    by.run(job);
    return job.output;
  };
  const auto widened = [&](const Runner::Tensor& x) {
    return usual_.apply(Op::astype, {x}, {{dtype_attribute(DType::f32)}});
  };
  const Runner::Tensor tried = result_of(runner);
  const Runner::Tensor expected = widened(result_of(usual_));
  const Runner::Tensor gap =
      usual_.apply(Op::abs, {usual_.apply(Op::subtract, {widened(tried), expected})});
  const Runner::Tensor size =
      usual_.apply(Op::add, {usual_.apply(Op::abs, {expected}), Number(1.0)});
  float share = 0;
  usual_.download(usual_.apply(Op::max, {usual_.apply(Op::divide, {gap, size})}), &share);
  if (std::isnan(share) || share > tolerance_of(tried.view.dtype)) {
    fail(ErrorKind::internal, "it gave a wrong result of shape ", tried.view.shape, ", off by ",
         share);
  }
}

}  // namespace gpud::core::server
