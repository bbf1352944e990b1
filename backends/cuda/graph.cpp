#include "backends/cuda/graph.hpp"

#include <span>
#include <utility>

namespace gpud::core::cuda {
namespace {

constexpr const char* recording = "recording a graph";

/// Thirty made a graph several times slower to build and to launch.
constexpr size_t max_branches = 4;

}  // namespace

Graph capture(CUstream stream, const std::function<void()>& queue_work) {
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), recording);
  std::exception_ptr failure;
  try {
    queue_work();
  } catch (const std::exception&) {
    failure = std::current_exception();  // the stream must leave capture first
  }
  CUgraph handle = nullptr;
  const CUresult status = cuStreamEndCapture(stream, &handle);
  Graph graph(handle);
  if (failure) std::rethrow_exception(failure);
  check(status, recording);
  return graph;
}

GraphBuilder::GraphBuilder() {
  CUgraph handle = nullptr;
  check(cuGraphCreate(&handle, 0), recording);
  graph_.reset(handle);
}

void GraphBuilder::begin_stage() {
  if (std::exchange(stage_size_, 0) > 0) earlier_ = std::exchange(ends_, {});
}

template <class Add, class Content>
CUgraphNode GraphBuilder::add_to_branch(size_t branch, Add add, Content content) {
  const bool is_new = branch >= ends_.size();
  const std::span after = is_new ? std::span(earlier_) : std::span(ends_).subspan(branch, 1);
  CUgraphNode node = nullptr;
  check(add(&node, graph_.get(), after.data(), after.size(), content), recording);
  (is_new ? ends_.emplace_back() : ends_[branch]) = node;
  ++stage_size_;
  return node;
}

CUgraphNode GraphBuilder::add_kernel(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  return add_to_branch(stage_size_ % max_branches, cuGraphAddKernelNode, &kernel);
}

void GraphBuilder::add_event(CUevent event) {
  add_to_branch(0, cuGraphAddEventRecordNode, event);
}

CUgraphNode GraphBuilder::add_child(const Graph& child) {
  return add_to_branch(0, cuGraphAddChildGraphNode, child.get());
}

ExecutableGraph GraphBuilder::instantiate() const {
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, graph_.get(), 0), recording);
  return ExecutableGraph(executable);
}

}  // namespace gpud::core::cuda
