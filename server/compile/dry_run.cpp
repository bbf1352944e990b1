#include "server/compile/dry_run.hpp"

#include "server/trials/runner.hpp"

namespace gpud::core::server {
namespace {

/// By then a call's slices only repeat their kernels.
constexpr size_t max_tasks = 4096;

/// It does nothing, and its memory is only a name.
struct DryDevice final : Device {
  Limits limits() const override { return {}; }
  std::unique_ptr<Memory> allocate(uint64_t /*size*/) override {
    return std::make_unique<Memory>();
  }
  void write(Memory& /*memory*/, uint64_t /*offset*/, ConstBytes /*bytes*/) override {}
  void download(Memory& /*memory*/, uint64_t /*offset*/, MutableBytes /*bytes*/) override {}
  bool is_prepared(const Task& /*task*/) override { return true; }
  void run(const Task& /*task*/, std::span<Memory* const> /*memory*/) override {}
  void pace() override {}
  void drain() override {}
};

}  // namespace

std::vector<Task> tasks_of(const Apply& apply, const DeviceInfo& device, const Limits& limits) {
  DryDevice dry;
  MemoryPool pool(dry, device, [] {});
  Runner runner(dry, device, pool, limits);
  const auto place = [&](const TensorRef& tensor) -> Runner::Tensor {
    if (tensor.scalar) return *tensor.scalar;
    check_view(tensor.view, device.max_allocation);
    return {pool.allocate(1), tensor.view};
  };
  std::vector<Runner::Tensor> inputs;
  std::ranges::transform(apply.inputs, std::back_inserter(inputs), place);
  check_view(apply.output.view, device.max_allocation);
  const Runner::Tensor output(pool.allocate(1), apply.output.view);

  std::vector<Task> tasks;
  runner.for_each_slice(runner.prepare(apply.op, inputs, apply.attributes, output),
                        [&](const BoundTask& slice) {
                          tasks.push_back(slice.task);
                          return tasks.size() < max_tasks;
                        });
  return tasks;
}

}  // namespace gpud::core::server
