#include "backends/common/kernel_device.hpp"

#include "kernels/assembler.hpp"

namespace gpud::core {

Limits typical_limits(DeviceKind kind) {
  if (kind == DeviceKind::gpu) return {.flops_per_second = 1e13, .bytes_per_second = 3e11};
  if (kind == DeviceKind::integrated_gpu) {
    return {.flops_per_second = 2e11, .bytes_per_second = 2e10};
  }
  return {.flops_per_second = 5e9, .bytes_per_second = 1e9};
}

bool KernelDevice::is_prepared(const Task& task) {
  return kernels_.contains(kernels::plan_launch(task, target_).variant);
}

void KernelDevice::run(const Task& task, std::span<Memory* const> memory) {
  const kernels::Launch plan = kernels::plan_launch(task, target_);
  if (const auto* kernel = kernels_.find(plan.variant)) {
    launch(**kernel, plan, memory);
    return;
  }
  if (kernels_.is_full()) finish();  // queued work may use the kernel that is about to go

  const std::string source = kernels::assemble(plan.variant, target_);
  std::unique_ptr<Kernel> made = find_stored(source, plan.variant);
  const bool is_new = !made;
  if (is_new) {
    made = compile(source, plan.variant);
    ++compilations_;
  }
  Kernel& kernel = *kernels_.insert(plan.variant, std::move(made));
  launch(kernel, plan, memory);
  finish();  // some drivers generate code at the first launch; later launches should be quick
  if (is_new) store_.keep(source, [&] { return kernel.image(); });
}

std::unique_ptr<KernelDevice::Kernel> KernelDevice::find_stored(const std::string& source,
                                                                const kernels::Variant& variant) {
  const std::optional<std::string> image = store_.find(source);
  if (!image) return nullptr;
  try {
    return restore(*image, variant);
  } catch (const Error&) {
    return nullptr;  // a driver can change without changing its version
  }
}

}  // namespace gpud::core
