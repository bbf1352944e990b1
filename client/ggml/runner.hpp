#pragma once

#include <functional>
#include <list>
#include <unordered_set>

#include "arguments.hpp"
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

  Runner(Session session, Locator& locator);

  /// Whether a recent graph's program serves this one too, so that run_again() may be called.
  bool has_program_for(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes);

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
    Arguments::List arguments;
    std::set<const ggml_tensor*> captured;
    Snapshot snapshot;  // of its graph, once that has run
  };

  /// Puts the nodes' translation first in `recent_`.
  void translate(const std::vector<GraphNode>& nodes);

  /// Of the first in `recent_`.
  void start(const Meanwhile& meanwhile);

  std::vector<Tensor> views_of(const Arguments::List& tensors);

  Session session_;
  Locator& locator_;
  ProgramCache cache_;
  Arguments arguments_;
  std::unordered_set<uint64_t> reserved_;
  std::list<Translation> recent_;  // the latest first
};

}  // namespace gpud::ggml
