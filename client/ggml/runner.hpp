#pragma once

#include <functional>
#include <unordered_set>

#include "graph.hpp"
#include "snapshot.hpp"

namespace gpud::ggml {

bool is_out_of_memory(const Error& error);

/// Runs ggml's nodes as programs, once the daemon has promised them their memory.
class Runner {
 public:
  /// Called once the work is sent and before any wait, so that a read shares the round trip. If
  /// run() throws, what was read is not the result.
  using Meanwhile = std::function<void()>;

  Runner(Session session, Storage& storage);

  /// Whether the last graph was this one, so that run_again() may be called.
  bool has_run(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) const {
    return snapshot_.matches(graph, nodes);
  }

  /// `graph` is null unless the nodes are all of its own. Both throw if there is no translation or
  /// no memory.
  void run(const ggml_cgraph* graph, const std::vector<GraphNode>& nodes,
           const Meanwhile& meanwhile);
  void run_again(const std::vector<GraphNode>& nodes, const Meanwhile& meanwhile);

  /// Drops the programs that keep this memory alive.
  void forget(const Tensor& memory);

  /// Drops all programs, and with them the memory that was reserved.
  void forget_all();

 private:
  struct Translation {
    Program program;
    uint64_t reservation_key;
  };

  const Translation& translation_of(const std::vector<GraphNode>& nodes);
  void start(const Translation& translation, const Meanwhile& meanwhile);
  void forget_last();

  Session session_;
  Storage& storage_;
  ProgramCache cache_;
  std::unordered_set<uint64_t> reserved_;
  std::optional<Translation> last_;
  Snapshot snapshot_;  // of the graph that `last_` translates
};

}  // namespace gpud::ggml
