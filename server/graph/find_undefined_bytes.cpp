#include "server/graph/passes.hpp"

namespace gpud::core::server {
namespace {

class Watermarks {
 public:
  explicit Watermarks(Graph& graph) : graph_(graph), is_whole_(graph.storages.size()) {}

  void use(const Operand& operand, bool writes) {
    if (is_whole_[operand.storage] || operand.view.empty()) return;
    Storage& storage = graph_.storages[operand.storage];
    const auto [begin, end] = footprint(operand.view);
    // Where a view lies is never pinned, so that the plan holds wherever the views move.
    const Term needed = writes && is_dense(operand.view) ? begin : end;
    storage.zeroed = max(storage.zeroed, needed * less(storage.defined, needed));
    storage.defined = max(storage.defined, end);
    is_whole_[operand.storage] =
        storage.kind == Storage::Kind::temporary && storage.defined >= storage.size;
  }

 private:
  Graph& graph_;
  std::vector<bool> is_whole_;
};

}  // namespace

void find_undefined_bytes(Graph& graph) {
  Watermarks watermarks(graph);
  for (const Call& call : graph.calls) {
    for (const Argument& input : call.inputs) {
      if (!input.scalar) watermarks.use(input.tensor(), false);
    }
    watermarks.use(call.output, true);
  }
}

}  // namespace gpud::core::server
