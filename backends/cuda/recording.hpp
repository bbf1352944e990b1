#pragma once

#include "backends/cuda/cublas_matmul.hpp"
#include "backends/cuda/graph.hpp"
#include "backends/cuda/module.hpp"

namespace gpud::core::cuda {

/// A CUDA graph with a node for each launch, which rebinding updates in place. On an H200 that is
/// quicker than kernels that read their parameters from memory, even if every node changes. The
/// driver keeps a graph that is destroyed until its runs have ended.
class Recording final : public Sequence {
 public:
  struct Owner {
    KernelDevice& device;
    const Context& context;
    CublasMatmul& cublas;
    CUstream stream;
  };

  /// The last of any `ticks` comes after all tasks. The others come before one task each, which
  /// then runs beside no earlier one.
  Recording(const Owner& owner, std::span<const BoundTask> tasks,
            std::span<const Event> ticks = {});
  ~Recording() override { owner_.context.enter(); }

  bool rebind(size_t index, const BoundTask& task) override;
  void run() override;

 private:
  struct Node {
    CUgraphNode handle;
    std::shared_ptr<KernelDevice::Kernel> kernel;  // null for cuBLASLt's work, a child graph
    CublasMatmul::Algorithm algorithm;
  };

  Node add(const BoundTask& bound);
  Graph capture_cublas(const BoundTask& bound) const;

  Owner owner_;
  GraphBuilder builder_;
  std::vector<Node> nodes_;
  ExecutableGraph executable_;
};

}  // namespace gpud::core::cuda
