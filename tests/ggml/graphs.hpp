#pragma once

// Graphs in ggml's own CPU buffers, which a Remote mirrors, so that each can be computed by both.

#include <ggml-alloc.h>

#include <climits>
#include <random>

#include "remote.hpp"
#include "support/daemon.hpp"

namespace gpud::test {

using Values = std::vector<float>;

/// Of $GPUD_TEST_BACKEND, or else the CPU. Vulkan's validation is left to the conformance suite.
std::string tested_device();
const Daemon& tested_daemon();

class Graphs {
 public:
  explicit Graphs(const std::string& address = tested_daemon().address(),
                  const std::string& device = tested_device());

  /// A tensor with a buffer of its own, which both sides hold. Floats are in (-1, 1).
  ggml_tensor* tensor(ggml_type type, const std::vector<int64_t>& extents);
  ggml_tensor* floats(const std::vector<int64_t>& extents) {
    return tensor(GGML_TYPE_F32, extents);
  }
  ggml_tensor* indices(const std::vector<int64_t>& extents, const std::vector<int64_t>& values,
                       ggml_type type = GGML_TYPE_I32);

  /// Lays out the graph of these results, as a program would. Earlier ones are void then.
  ggml_cgraph* plan(const std::vector<ggml_tensor*>& results);

  /// The nodes from `first` to before `end`.
  static std::vector<ggml::GraphNode> nodes_of(ggml_cgraph* graph, int first = 0,
                                               int end = INT_MAX);

  void compute_locally(ggml_cgraph* graph) const;

  /// Computes on both sides, and gives the error of the last result.
  double compare(const std::vector<ggml_tensor*>& results);

  /// The norm of the two sides' difference over that of ggml's values. The tensor is contiguous.
  double error_of(const ggml_tensor* tensor);

  ggml_context* context() const { return context_.get(); }

 private:
  ggml_tensor* share(ggml_tensor* tensor, const void* bytes);

  std::mt19937 random_{7};
  std::shared_ptr<ggml_context> context_;
  std::shared_ptr<ggml_backend> cpu_;
  std::vector<std::shared_ptr<ggml_backend_buffer>> buffers_;
  std::shared_ptr<ggml_gallocr> allocator_;
  ggml_backend_buffer_t arena_ = nullptr;

 public:
  ggml::Remote remote;
};

}  // namespace gpud::test
