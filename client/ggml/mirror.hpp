#pragma once

#include <set>

#include "buffers.hpp"
#include "cgraph.hpp"

namespace gpud::ggml {

/// A copy of one small tensor of a graph, which saves round trips in two ways. whisper.cpp reads
/// its beams' logits a row at a time, and they come together. And it waits for a graph before it
/// asks for the result, so a result that was read last time is fetched along with the work.
class Mirror {
 public:
  explicit Mirror(const Buffers& buffers) : buffers_(buffers) {}

  /// Reads from the copy, or else from the device.
  void read(const ggml_tensor* tensor, void* data, size_t offset, size_t size);

  /// Must be called when any buffer is written or freed.
  void clear() { held_ = {}; }

  /// To be called for each graph. True if its result, the last node, is worth fetching.
  bool expects_result_of(const std::vector<GraphNode>& nodes);

  void fetch(const ggml_tensor* tensor);

 private:
  struct Range {
    ggml_backend_buffer* buffer = nullptr;
    uint64_t offset = 0;
    size_t size = 0;

    bool contains(const Range& part) const;
  };

  /// A graph's count of nodes and the size of its result, which stay as tokens go by.
  using Outline = std::pair<size_t, size_t>;

  static Range range_of(const ggml_tensor* tensor);

  const Buffers& buffers_;
  Range held_;
  std::vector<char> bytes_;

  std::set<Outline> outlines_read_;
  Outline last_outline_;
  Range last_result_;
  bool was_last_result_read_ = false;
};

}  // namespace gpud::ggml
