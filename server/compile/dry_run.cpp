#include "server/compile/dry_run.hpp"

#include "server/trials/runner.hpp"

namespace gpud::core::server {
namespace {

/// By then a call's slices only repeat their kernels.
constexpr size_t max_tasks = 4096;

/// Lists tasks. Its memory reads as zeros.
struct DryDevice final : Device {
  Limits limits() const override { return {}; }
  std::unique_ptr<Memory> allocate(uint64_t /*size*/) override {
    return std::make_unique<Memory>();
  }
  void write(Memory& /*memory*/, uint64_t /*offset*/, ConstBytes /*bytes*/) override {}
  void download(Memory& /*memory*/, uint64_t /*offset*/, MutableBytes bytes) override {
    std::fill_n(bytes.data, bytes.size, std::byte{});
  }
  bool is_prepared(const Task& /*task*/) override { return true; }
  void run(const Task& task, std::span<Memory* const> /*memory*/) override {
    tasks.push_back(task);
  }
  void pace() override {}
  void drain() override {}

  std::vector<Task> tasks;
};

}  // namespace

std::vector<Task> tasks_of(const Apply& apply, const DeviceInfo& device, const Limits& limits) {
  DryDevice dry;
  MemoryPool pool(dry, device, [] {});
  Runner runner(dry, pool, limits);
  const auto place = [&](const TensorRef& tensor) {
    check_view(tensor.view, device.max_allocation);
    return Operand{pool.allocate(1), tensor.view};
  };

  Call call{apply.op, {}, apply.attributes, {}, place(apply.output)};
  for (const TensorRef& input : apply.inputs) {
    call.inputs.push_back(input.scalar ? Argument(*input.scalar) : Argument(place(input)));
  }
  call.signature = infer(apply.op, apply.inputs, apply.attributes, device);
  check_output(apply.op, call.signature, call.output.view);
  plan(runner.planner, call);
  while (dry.tasks.size() < max_tasks && runner.jobs.front() != nullptr) runner.jobs.run_front(dry);
  return std::move(dry.tasks);
}

}  // namespace gpud::core::server
