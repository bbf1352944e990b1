#pragma once

#include <map>

#include "cgraph.hpp"

namespace gpud::ggml {

/// llama.cpp has its first device cast each mask, and fetches the result for the other devices. The
/// client has just sent that mask, and so can do the same cast with no round trip.
class InputCasts {
 public:
  void note_write(const ggml_tensor* tensor, const void* data, size_t size);

  /// For each graph, as it starts.
  void note_graph(const std::vector<GraphNode>& nodes);

  /// False unless it is the whole of such a cast in the last graph.
  bool read(const ggml_tensor* tensor, void* data, size_t size) const;

  /// For writes of unknown values.
  void clear() { *this = {}; }

 private:
  std::map<const ggml_tensor*, std::vector<float>> inputs_;   // written since the last graph
  std::map<const ggml_tensor*, std::vector<float>> sources_;  // by their casts
};

}  // namespace gpud::ggml
