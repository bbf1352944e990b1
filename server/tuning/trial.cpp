#include "server/tuning/trial.hpp"

#include <bit>
#include <chrono>
#include <cmath>
#include <random>

#include "server/lowering/lowerings.hpp"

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
      usual_(device, pool, limits),
      timed_(timed_problem()) {}

void Trial::prepare(const Candidate& kernel) {
  Runner runner(device_, pool_, limits_with(kernel));
  compare(runner, timed_);
}

void Trial::warm_up() {
  const Call call = call_for(timed_);
  for (double seconds = 0; seconds < warming_seconds;) seconds += seconds_for(usual_, call, 4);
}

double Trial::seconds_for(Runner& runner, const Call& call, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) runner.run(call);
  device_.finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Trial::measure(const Candidate& kernel) {
  Runner runner(device_, pool_, limits_with(kernel));
  const Call call = call_for(timed_);

  // Other work can only slow a round down, so the fastest counts.
  double fastest = HUGE_VAL;
  int repeats = 1;
  for (int round = 0; round < 5; ++round) {
    fastest = std::min(fastest, seconds_for(runner, call, repeats) / repeats);
    repeats = static_cast<int>(std::ceil(round_seconds / fastest));
  }
  const Dims& factor = timed_.inputs[1].shape();
  const auto terms =
      static_cast<double>(element_count(call.output.shape()) * factor[factor.size() - 2]);
  return std::round((workload_.kind == Kind::attention ? 4 : 2) * terms / fastest / 1e7) / 100;
}

void Trial::check(const Candidate& kernel) {
  Runner runner(device_, pool_, limits_with(kernel));
  for (const Problem& problem : odd_problems()) compare(runner, problem);
}

Limits Trial::limits_with(const Candidate& kernel) const {
  Limits limits = usual_.jobs.limits();
  limits.tuning[workload_] = kernel;
  if (workload_.kind == Kind::large_matmul)
    limits.tuning[{Kind::small_matmul, workload_.dtype}] = kernel;
  return limits;
}

/// Whole numbers from -2 to 2, whose sums of products are exact. Each row is a window on one list.
Operand Trial::random(const Dims& shape) {
  constexpr int64_t step = 7;
  const int64_t columns = shape.back();
  const int64_t rows = element_count(shape) / columns;
  const auto generator = std::make_shared<std::mt19937>(++seed_);
  Planner& planner = usual_.planner;
  Operand windows = planner.table(workload_.dtype, rows * step + columns, [generator](int64_t) {
    return Number(static_cast<double>((*generator)() % 5) - 2);
  });
  windows.view.shape = {rows, columns};
  windows.view.strides = {step, 1};
  Operand result = planner.reshaped(planner.store(windows), shape);
  usual_.run_jobs();
  return result;
}

/// The large matmul takes the device about 20 ms at most.
Trial::Problem Trial::timed_problem() {
  const double most = std::cbrt(usual_.jobs.limits().rates.flops * 0.01);
  const auto side =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp(most, 256.0, 4096.0))));
  if (workload_.kind == Kind::attention) {
    const Dims shape{side / 128, side / 2, max_attention_features};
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
    const Operand stored = random(is_transposed ? Dims{2, columns, rows} : Dims{2, rows, columns});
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

Call Trial::call_for(const Problem& problem) {
  const Op op = workload_.kind == Kind::attention ? Op::scaled_dot_product_attention : Op::matmul;
  std::vector<TensorRef> inputs;
  inputs.reserve(problem.inputs.size());
  for (const Operand& input : problem.inputs) inputs.push_back({0, input.view, {}});
  const Signature signature = infer(op, inputs, problem.attributes, info_);
  const Operand output = usual_.planner.temporary(signature.result_dtype, signature.result_shape);
  usual_.planner.assign(output, {std::nan(""), output.dtype()});
  usual_.run_jobs();
  return {
      op, signature, problem.attributes, {problem.inputs.begin(), problem.inputs.end()}, output};
}

void Trial::compare(Runner& runner, const Problem& problem) {
  const Call tried = call_for(problem);
  const Call usual = call_for(problem);
  runner.run(tried);
  usual_.run(usual);

  Planner& planner = usual_.planner;
  const Expression expected = Expression(usual.output).to(DType::f32);
  const Expression gap(Op::abs, {Expression(tried.output).to(DType::f32) - expected});
  const Operand shares =
      planner.store(gap / (Expression(Op::abs, {expected}) + expected.like(1.0)));
  const Operand largest = reduce(planner, Op::max, DType::f32, shares, AxisSet::all(shares.rank()));
  usual_.run_jobs();
  float share = 0;
  planner.download(largest, &share);
  if (std::isnan(share) || share > tolerance_of(usual.output.dtype())) {
    fail(ErrorKind::internal, "it gave a wrong result of shape ", shares.shape(), ", off by ",
         share);
  }
}

}  // namespace gpud::core::server
