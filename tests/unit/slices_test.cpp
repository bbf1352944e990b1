// What single ops ask of a device, at sizes that no test could compute.

#include "backends/common/kernel_device.hpp"
#include "mocks/device.hpp"
#include "server/graph/reach.hpp"
#include "server/runtime/cost.hpp"
#include "server/trials/runner.hpp"
#include "support/errors.hpp"

namespace gpud::core::server {
namespace {

struct Bench {
  using Tensor = Runner::Tensor;

  Tensor tensor(DType dtype, const Dims& shape) {
    return {pool.allocate(byte_count(dtype, shape)), contiguous_view(dtype, shape)};
  }

  std::vector<Task> plan(Op op, const std::vector<Tensor>& inputs,
                         const Attributes& attributes = {}) {
    Runner runner(device, info, pool, limits);
    std::vector<Task> tasks;
    runner.for_each_slice(runner.prepare(op, inputs, attributes), [&](const BoundTask& slice) {
      tasks.push_back(slice.task);
      return true;
    });
    return tasks;
  }

  /// Plans as for a Vulkan device that is called so.
  void become(const char* name, DeviceKind kind) {
    const kernels::Target target{kernels::Api::vulkan, 256, 32 * kibibyte};
    limits = typical_limits(
        class_of({.name = name, .kind = kind, .memory = 8 * gibibyte}, target.api), target);
    limits.folds_epilogues = true;
  }

  std::vector<Task> product(DType dtype, const Dims& a, const Dims& b) {
    return plan(Op::matmul, {tensor(dtype, a), tensor(dtype, b)});
  }

  test::MockDevice device;
  DeviceInfo info{.id = "mock:0",
                  .memory = 64 * gibibyte,
                  .max_allocation = 32 * gibibyte,
                  .dtypes = DTypeSet::all()};
  int requests_to_trim = 0;
  MemoryPool pool{device, info, [this] { ++requests_to_trim; }};
  Limits limits{.max_binding = 128 * mebibyte,
                .rates = {.flops = 1e12, .bytes = 1e10, .steps = 1e11}};
};

TEST_CASE_METHOD(Bench, "large work is cut to the binding range, and into short slices") {
  const Tensor matrix = tensor(DType::f16, {16384, 16384});
  const Tensor flipped = matrix.with(permute(matrix.view, {1, 0}));
  double products = 0;
  for (const std::vector<Task>& tasks :
       {plan(Op::add, {matrix, flipped}), plan(Op::matmul, {matrix, flipped}),
        plan(Op::sum, {matrix}, {{{AttributeKey::axis, {0}}}}),
        plan(Op::sum, {tensor(DType::u8, {5000000000})})}) {
    CHECK(tasks.size() < 2000);
    for (const Task& task : tasks) {
      REQUIRE(estimate_seconds(task, limits.rates) <= 0.05);
      for (const View& view : task.operands) REQUIRE(binding_of(view).size() <= limits.max_binding);
      if (std::holds_alternative<Matmul>(task.kind))
        products += static_cast<double>(element_count(task.shape()));
    }
  }
  CHECK(products == 0x1p42);
}

TEST_CASE_METHOD(Bench, "slices count padding, a long k and costly functions") {
  become("Mali-G52 r1", DeviceKind::integrated_gpu);
  const Tensor x = tensor(DType::f32, {1 << 24});
  // Each takes this GPU a second or more.
  for (const std::vector<Task>& tasks :
       {product(DType::f32, {450000, 3, 3}, {450000, 3, 3}),
        product(DType::f32, {1 << 23, 3}, {3, 3}),
        product(DType::f32, {1 << 20, 1, 1}, {1 << 20, 1, 1}),
        product(DType::f16, {2, 1 << 22}, {1 << 22, 2}), plan(Op::remainder, {x, x})}) {
    CHECK(tasks.size() >= 20);
    CHECK(tasks.size() <= 256);
    for (const Task& task : tasks) REQUIRE(estimate_seconds(task, limits.rates) <= slice_seconds);
  }
}

TEST_CASE_METHOD(Bench, "a fast card's work is not sliced needlessly") {
  const auto f64_slices = [&] { return product(DType::f64, {4096, 4096}, {4096, 4096}).size(); };
  become("NVIDIA RTX A1000", DeviceKind::gpu);
  CHECK(f64_slices() >= 16);
  become("NVIDIA A100-SXM4-80GB", DeviceKind::gpu);
  CHECK(f64_slices() == 1);
  CHECK(product(DType::f32, {8192, 8192}, {8192, 8192}).size() <= 4);
  CHECK(product(DType::f16, {4097, 4097}, {4097, 4097}).size() == 1);
  CHECK(product(DType::f32, {450000, 3, 3}, {450000, 3, 3}).size() == 1);
  CHECK(plan(Op::gelu, {tensor(DType::f32, {1 << 28})}).size() == 1);
}

TEST_CASE_METHOD(Bench, "a card samples from a vocabulary in a few launches") {
  become("NVIDIA GeForce RTX 3060", DeviceKind::gpu);
  const auto launches = [&](Op op, int64_t length, const Attributes& attributes = {}) {
    return plan(op, {tensor(DType::f32, {length})}, attributes).size();
  };
  const auto first = [](int64_t k) { return Attributes{{{AttributeKey::k, {k}}}}; };
  CHECK(launches(Op::argtopk, 128000, first(40)) == 3);
  CHECK(launches(Op::topk, 262144, first(100)) == 4);
  CHECK(launches(Op::argtopk, 128000, first(128000)) == 8);
  CHECK(launches(Op::argmax, 1 << 24) == 2);
  CHECK(launches(Op::cumulative_sum, 1 << 22) == 3);
  CHECK(launches(Op::cumulative_sum, 1 << 28) == 5);
}

TEST_CASE_METHOD(Bench, "one long row is ranked and scanned in slices") {
  if (GENERATE(false, true)) {
    become("Mali-G52 r1", DeviceKind::integrated_gpu);
    limits.max_binding = 128 * mebibyte;
  } else {
    limits.rates = {.flops = 1e11, .bytes = 1e10, .steps = 3e9};
  }
  constexpr int64_t length = 50000001;
  const Tensor x = tensor(DType::f32, {length});
  for (const std::vector<Task>& tasks : {plan(Op::argtopk, {x}, {{{AttributeKey::k, {length}}}}),
                                         plan(Op::topk, {x}, {{{AttributeKey::k, {40}}}}),
                                         plan(Op::argmax, {x}), plan(Op::cumulative_sum, {x})}) {
    CHECK(tasks.size() < 10000);
    for (const Task& task : tasks) {
      REQUIRE(estimate_seconds(task, limits.rates) <= slice_seconds);
      for (const View& view : task.operands) REQUIRE(binding_of(view).size() <= limits.max_binding);
    }
  }
}

TEST_CASE_METHOD(Bench, "attention and convolution need little memory beside their tensors") {
  const auto extra_memory = [&](Op op, const std::vector<Tensor>& inputs,
                                const Attributes& attributes) {
    pool.trim();
    const uint64_t before = pool.held();
    plan(op, inputs, attributes);
    return pool.held() - before;
  };
  const Tensor sequence = tensor(DType::f32, {32768, 16});  // its scores are 4 GiB
  CHECK(extra_memory(Op::scaled_dot_product_attention, {sequence, sequence, sequence},
                     {{{AttributeKey::is_causal, {1}}}}) < 48 * mebibyte);
  const Tensor image = tensor(DType::f32, {64, 1024, 1024});  // its windows are 12 GiB
  CHECK(extra_memory(Op::conv2d, {image, tensor(DType::f32, {1, 64, 7, 7})}, {}) < 80 * mebibyte);
}

TEST_CASE_METHOD(Bench, "matrices that BLAS can take are not copied") {
  const Tensor weights = tensor(DType::f32, {48, 64});
  const std::vector<Task> tasks = plan(Op::matmul, {tensor(DType::f32, {5, 7, 10, 64}),
                                                    weights.with(permute(weights.view, {1, 0}))});
  REQUIRE(tasks.size() == 1);
  CHECK(tasks[0].shape() == Dims{1, 350, 48, 64});
  CHECK(MatmulProblem(tasks[0]).b.layout.transposed);
}

TEST_CASE_METHOD(Bench, "matrix units get f32 results whose rows are multiples of eight apart") {
  limits.tuning[{Workload::Kind::small_matmul, DType::f16}] = {.number = 1,
                                                               .alignment = Alignment::all};
  const Tensor windows = tensor(DType::f16, {1500, 64});
  const std::vector<Task> tasks =
      plan(Op::matmul, {tensor(DType::f16, {384, 64}), windows.with(transposed(windows.view))},
           {{{AttributeKey::dtype, {static_cast<int64_t>(DType::f32)}}}});
  REQUIRE(std::get<Matmul>(tasks.at(0).kind).kernel == 1);
  CHECK(MatmulProblem(tasks[0]).c.layout.leading % 8 == 0);
}

TEST_CASE_METHOD(Bench, "the pool reuses memory, shares allocations, and gives back what is idle") {
  std::vector<std::shared_ptr<const Block>> small;
  while (small.size() < 4000) small.push_back(pool.allocate(100));
  CHECK(device.allocations == 1);
  for (uint64_t i = 0; i < 100; ++i) pool.allocate(10 * mebibyte - i);
  CHECK(device.allocations == 2);

  pool.trim();
  CHECK(UINT64_MAX - device.room == mebibyte);
  small.clear();
  pool.trim();
  CHECK(device.room == UINT64_MAX);
}

TEST_CASE_METHOD(Bench, "every pool is trimmed before memory is said to have run out") {
  device.room = 10 * mebibyte;
  pool.allocate(8 * mebibyte);
  const auto held = pool.allocate(6 * mebibyte);
  CHECK(requests_to_trim == 0);
  CHECK_ERROR(pool.allocate(6 * mebibyte), "out_of_memory", "mock:0 has no room");
  CHECK(requests_to_trim == 1);
}

}  // namespace
}  // namespace gpud::core::server
