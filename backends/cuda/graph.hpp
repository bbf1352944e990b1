#pragma once

#include <functional>
#include <vector>

#include "backends/cuda/api.hpp"

namespace gpud::core::cuda {

using Graph = Owned<CUgraph, cuGraphDestroy>;
using ExecutableGraph = Owned<CUgraphExec, cuGraphExecDestroy>;

/// What `queue_work` puts on the stream, which does not run. It must not wait for the stream.
Graph capture(CUstream stream, const std::function<void()>& queue_work);

/// Builds a graph in stages. The nodes of a stage follow all of the stage before, and share a few
/// branches that run side by side.
class GraphBuilder {
 public:
  GraphBuilder();

  void begin_stage();

  CUgraphNode add_kernel(const CUDA_KERNEL_NODE_PARAMS& kernel);
  void add_event(CUevent event);

  /// It takes a copy. Children run one after another, so they may share scratch memory.
  CUgraphNode add_child(const Graph& child);

  /// Updating it takes the nodes, which last as long as this builder.
  ExecutableGraph instantiate() const;

 private:
  template <class Add, class Content>
  CUgraphNode add_to_branch(size_t branch, Add add, Content content);

  Graph graph_;
  std::vector<CUgraphNode> earlier_;  // the ends of the stage before
  std::vector<CUgraphNode> ends_;     // of this stage's branches
  size_t stage_size_ = 0;
};

}  // namespace gpud::core::cuda
