#include "backends/cuda/recording.hpp"

namespace gpud::core::cuda {

Recording::Recording(const Owner& owner, std::span<const BoundTask> tasks,
                     std::span<const Event> ticks)
    : owner_(owner) {
  const auto tick = [&](const Event& event) {
    builder_.begin_stage();
    builder_.add_event(event.get());
    builder_.begin_stage();
  };
  for (const BoundTask& bound : tasks) {
    if (nodes_.size() + 1 < ticks.size()) tick(ticks[nodes_.size()]);
    if (bound.waits) builder_.begin_stage();
    nodes_.push_back(add(bound));
  }
  if (!ticks.empty()) tick(ticks.back());
  executable_ = builder_.instantiate();
  // Or its first run would.
  check(cuGraphUpload(executable_.get(), owner_.stream), "uploading a graph");
}

bool Recording::rebind(size_t index, const BoundTask& task) {
  owner_.context.enter();
  Node& node = nodes_.at(index);
  if (node.kernel == nullptr) {
    // Another algorithm's kernels may need launch attributes that an update would not bring along.
    return owner_.cublas.known_algorithm(task.task) == node.algorithm &&
           cuGraphExecChildGraphNodeSetParams(executable_.get(), node.handle,
                                              capture_cublas(task).get()) == CUDA_SUCCESS;
  }
  if (owner_.cublas.may_take(task.task)) return false;
  const std::optional<KernelDevice::Dispatch> dispatch = owner_.device.find_dispatch(task);
  if (!dispatch || cuGraphExecKernelNodeSetParams(executable_.get(), node.handle,
                                                  &KernelCall(*dispatch).node()) != CUDA_SUCCESS) {
    return false;
  }
  node.kernel = dispatch->kernel;
  return true;
}

void Recording::run() {
  owner_.context.enter();
  check(cuGraphLaunch(executable_.get(), owner_.stream), "launching a graph");
}

Recording::Node Recording::add(const BoundTask& bound) {
  if (owner_.cublas.may_take(bound.task)) {
    const Graph child = capture_cublas(bound);
    if (const auto algorithm = owner_.cublas.known_algorithm(bound.task))
      return {builder_.add_child(child), nullptr, *algorithm};
  }
  const KernelDevice::Dispatch dispatch = owner_.device.dispatch_of(bound);
  return {builder_.add_kernel(KernelCall(dispatch).node()), dispatch.kernel, {}};
}

Graph Recording::capture_cublas(const BoundTask& bound) const {
  return capture(owner_.stream,
                 [&] { owner_.cublas.run(bound.task, bound.memory, owner_.stream); });
}

}  // namespace gpud::core::cuda
