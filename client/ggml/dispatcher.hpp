#pragma once

#include "offload_log.hpp"
#include "remote.hpp"
#include "trials.hpp"

namespace gpud::ggml {

/// Decides which nodes ggml's scheduler may give us, and computes what it does give.
///
/// The scheduler copies a node's sources to the backend that computes it, but never moves the
/// memory that a node writes in place. So that memory may be ours and the node another backend's,
/// which must never run, or the other way round.
class Dispatcher {
 public:
  Dispatcher(Remote& remote, ggml_backend_device* device, ggml_backend_buffer_type* buffer_type,
             OffloadLog& log)
      : remote_(remote), log_(log), buffer_type_(buffer_type), trials_(device) {}

  bool accepts(const ggml_tensor* node);
  ggml_status compute(const ggml_cgraph& graph);

 private:
  bool can_compute(const ggml_tensor* node);
  bool is_ours(const ggml_tensor* tensor) const;
  bool is_foreign(const ggml_tensor* tensor) const;
  bool touches_foreign_memory(const ggml_tensor* node) const;
  void refuse_foreign_writers(const ggml_cgraph& graph) const;
  void compute_in_turns(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes);
  void compute_with_copies(const ggml_tensor* node);

  Remote& remote_;
  OffloadLog& log_;
  ggml_backend_buffer_type* buffer_type_;
  Trials trials_;
};

}  // namespace gpud::ggml
