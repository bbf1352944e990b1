#include "backends/common/kernel_device.hpp"

#include "kernels/assembler.hpp"

namespace gpud::core {
namespace {

constexpr size_t max_cached_kernels = 1024;

}  // namespace

Limits typical_limits(DeviceKind kind) {
  if (kind == DeviceKind::gpu) return {.flops_per_second = 1e13, .bytes_per_second = 3e11};
  if (kind == DeviceKind::integrated_gpu)
    return {.flops_per_second = 2e11, .bytes_per_second = 2e10};
  return {.flops_per_second = 5e9, .bytes_per_second = 1e9};
}

bool KernelDevice::is_prepared(const Task& task) {
  return kernels_.contains(kernels::plan_launch(task, target_).variant);
}

void KernelDevice::run(const Task& task, std::span<Memory* const> memory) {
  const kernels::Launch plan = kernels::plan_launch(task, target_);
  if (const auto found = kernels_.find(plan.variant); found != kernels_.end()) {
    launch(*found->second, plan, memory);
    return;
  }
  if (kernels_.size() >= max_cached_kernels) {
    finish();
    drop_kernels();
  }
  auto kernel = compile(kernels::assemble(plan.variant, target_), plan.variant);
  launch(*kernels_.emplace(plan.variant, std::move(kernel)).first->second, plan, memory);
  finish();  // some drivers generate code at the first launch; later launches should be quick
}

}  // namespace gpud::core
