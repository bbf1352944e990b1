#include "backends/common/kernel_device.hpp"

#include <set>

#include "kernels/assembler.hpp"
#include "kernels/grids.hpp"
#include "kernels/tiles.hpp"

namespace gpud::core {
namespace {

Alignment alignment_for(kernels::Engine engine) {
  if (engine == kernels::Engine::portable) return Alignment::none;
  return engine == kernels::Engine::group_matrices ? Alignment::all : Alignment::inputs;
}

}  // namespace

Limits typical_limits(DeviceKind kind, const kernels::Target& target) {
  const auto with_rates = [&](double flops, double bytes) {
    return Limits{
        .max_row = kernels::max_row(target), .flops_per_second = flops, .bytes_per_second = bytes};
  };
  if (kind == DeviceKind::gpu) return with_rates(1e13, 3e11);
  return kind == DeviceKind::integrated_gpu ? with_rates(2e11, 2e10) : with_rates(5e9, 1e9);
}

void describe_limits(const kernels::Target& target, DeviceInfo& info) {
  info.max_group_size = target.max_group_size;
  info.local_memory = target.local_memory;
}

uint32_t registers_in(const std::string& log) {
  uint32_t most = 0;
  std::istringstream words(log);
  for (std::string before, word; words >> word; before = word) {
    if (word.starts_with("registers"))
      most = std::max(most, static_cast<uint32_t>(std::atoi(before.c_str())));
  }
  return most;
}

std::vector<Candidate> KernelDevice::candidates(Workload workload) const {
  using kernels::Skeleton;
  const Skeleton skeleton =
      workload.kind == Workload::Kind::attention ? Skeleton::attention : Skeleton::matmul;
  std::vector<Candidate> found;
  for (const KernelNumber number : kernels::candidate_tiles(skeleton, workload.dtype, target_)) {
    const kernels::Tile& tile = kernels::numbered_tile(number);
    found.push_back({name_of(tile), number, alignment_for(tile.engine),
                     tile.engine != kernels::Engine::portable});
  }
  return found;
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

std::vector<Build> KernelDevice::build_kernels(std::span<const Task> tasks) {
  std::vector<Build> builds;
  std::set<kernels::Variant> seen;
  for (const Task& task : tasks) {
    const kernels::Variant variant = kernels::plan_launch(task, target_).variant;
    if (!seen.insert(variant).second) continue;
    const SourceFile file{"kernel", kernels::assemble(variant, target_)};
    builds.emplace_back(inspect(file, &variant)).source = file.source;
  }
  return builds;
}

KernelDevice::Dispatch KernelDevice::dispatch_of(const BoundTask& bound) {
  kernels::Launch plan = kernels::plan_launch(bound.task, target_);
  const auto* kernel = kernels_.find(plan.variant);
  if (kernel == nullptr) fail(ErrorKind::internal, "a recorded task was not prepared");
  return {*kernel, std::move(plan), bound.memory};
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
