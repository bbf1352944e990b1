#pragma once

#include <vector>

#include "server/graph/node.hpp"

namespace gpud::core::server {

/// For a pass that goes through the nodes in order: which of those so far last wrote and last read
/// each storage, and so how far a node may move.
class Hazards {
 public:
  using Position = int32_t;
  static constexpr Position none = -1;

  explicit Hazards(size_t storage_count)
      : writers_(storage_count, none), readers_(storage_count, none) {}

  void note(const Node& node, Position at) {
    const auto raise = [at](Position& last) { last = std::max(last, at); };
    node.for_each_input([&](const Operand& input) { raise(readers_[input.storage]); });
    node.for_each_output([&](const Operand& output) { raise(writers_[output.storage]); });
  }

  Position last_writer(StorageId storage) const { return writers_[storage]; }

  /// Whether no node after `at` has written what this one reads.
  bool has_inputs_as_after(const Node& node, Position at) const {
    bool has_them = true;
    node.for_each_input(
        [&](const Operand& input) { has_them = has_them && writers_[input.storage] <= at; });
    return has_them;
  }

  /// Whether the node could change places with all those after `at`, in either direction.
  bool passes_all_after(const Node& node, Position at) const {
    bool passes = has_inputs_as_after(node, at);
    node.for_each_output([&](const Operand& output) {
      passes = passes && std::max(writers_[output.storage], readers_[output.storage]) <= at;
    });
    return passes;
  }

 private:
  std::vector<Position> writers_, readers_;
};

}  // namespace gpud::core::server
