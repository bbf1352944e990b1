// Each node in turn takes in the Maps that compute its inputs. If it is then a Map still, it goes
// into the last node that it waits for. A node holds only so much, so the pass takes linear time.

#include "kernels/tasks/code_size.hpp"
#include "server/graph/combine.hpp"
#include "server/graph/hazards.hpp"
#include "server/graph/passes.hpp"
#include "server/graph/reach.hpp"

namespace gpud::core::server {
namespace {

using Position = Hazards::Position;

/// The elements that a node's `before`, or else its `after`, is evaluated for.
Term evaluations_of(const Node& node) {
  return element_count(node.shape.without_last(node.is<Pick>() ? 1 : 0));
}

/// Whether it costs no more than loading its result would.
bool is_trivial(const Elementwise& work) {
  const auto is_cheap = [](const Step& step) {
    return step.kind != Step::Kind::apply || step.op == Op::astype;
  };
  return work.count(Step::Kind::load) <= 1 && std::ranges::all_of(work.steps, is_cheap);
}

class Fusion {
 public:
  Fusion(Graph& graph, const Limits& limits, const PlanOptions& options)
      : graph_(graph),
        nodes_(graph.nodes),
        limits_(limits),
        options_(options),
        hazards_(graph.storages.size()),
        readers_(graph.storages.size()),
        elements_read_(graph.storages.size()),
        is_gone_(nodes_.size()) {}

  void run() {
    for (const Node& node : nodes_) count_reads(node, 1);
    for (Position at = 0; at < std::ssize(nodes_); ++at) {
      take_in_producers(at);
      if (!nodes_[at].is<Map>() || !join_last_producer(at)) hazards_.note(nodes_[at], at);
    }
    graph_.drop_nodes(is_gone_);
  }

 private:
  void count_reads(const Node& node, int sign) {
    const Term elements = evaluations_of(node) * sign;
    node.for_each_input([&](const Operand& input) {
      readers_[input.storage] += sign;
      elements_read_[input.storage] += elements;
    });
  }

  static int reads_in(const Node& node, StorageId storage) {
    int reads = 0;
    node.for_each_input([&](const Operand& input) { reads += input.storage == storage ? 1 : 0; });
    return reads;
  }

  /// Null if there is none that may be fused with the consumer.
  const Node* producer_at(Position at, const Node& consumer) const {
    if (at == Hazards::none || is_gone_[at]) return nullptr;
    return options_.fuses || nodes_[at].calls == consumer.calls ? &nodes_[at] : nullptr;
  }

  void replace(Position at, Node node) {
    count_reads(nodes_[at], -1);
    count_reads(node, 1);
    nodes_[at] = std::move(node);
  }

  void remove(Position at) {
    count_reads(nodes_[at], -1);
    nodes_[at] = {};
    is_gone_[at] = true;
  }

  void take_in_producers(Position at) {
    std::vector<StorageId> tried;
    while (true) {
      const Node& node = nodes_[at];
      std::optional<StorageId> next;
      (node.before.empty() ? node.after : node.before)
          .for_each(Step::Kind::load, [&](const Operand& input) {
            if (!next && std::ranges::count(tried, input.storage) == 0) next = input.storage;
          });
      if (!next) return;
      tried.push_back(*next);
      const Position from = hazards_.last_writer(*next);
      const Node* producer = producer_at(from, node);
      if (producer != nullptr && producer->is<Map>() && !merge(from, at, *next, at))
        compute_again(from, at, *next);
    }
  }

  bool join_last_producer(Position at) {
    Position from = Hazards::none;
    StorageId storage = no_storage;
    nodes_[at].for_each_input([&](const Operand& input) {
      if (hazards_.last_writer(input.storage) <= from) return;
      from = hazards_.last_writer(storage = input.storage);
    });
    const Node* producer = producer_at(from, nodes_[at]);
    if (producer == nullptr) return false;
    const bool may_go_back = hazards_.passes_all_after(nodes_[at], from);
    if (!may_go_back && producer->is<Map>()) return false;  // that one did not come forward
    const Position to = may_go_back ? from : at;
    if (!merge(from, at, storage, to)) return false;
    hazards_.note(nodes_[to], to);
    return true;
  }

  /// Leaves one node, at the place `to` of either.
  bool merge(Position from, Position at, StorageId storage, Position to) {
    const Node& producer = nodes_[from];
    const Node& consumer = nodes_[at];
    if (to == at && !hazards_.passes_all_after(producer, from)) return false;
    std::optional<Node> node = merged(producer, consumer, storage);
    if (!node) return false;

    const Node& whole = *node;
    const auto is_needed = [&](const Operand& output) {
      const StorageId id = output.storage;
      return !graph_.is_private(id) ||
             readers_[id] + reads_in(whole, id) > reads_in(producer, id) + reads_in(consumer, id);
    };
    node->after.prune(is_needed);
    if (node->after.empty()) return false;
    if (node->has_own_output() && !is_needed(node->own[0])) choose_own_output(*node);
    if (!is_free_of_races(*node) || !can_launch(*node, limits_)) return false;
    remove(to == at ? from : at);
    replace(to, std::move(*node));
    return true;
  }

  /// A product whose own output only `after` reads can be put where that stores instead.
  static void choose_own_output(Node& node) {
    const Operand unread = node.own[0];
    node.after.for_each(Step::Kind::store, [&](const Operand& output) {
      const bool suits = node.own[0].storage == unread.storage &&
                         output.dtype() == unread.dtype() && reads_in(node, output.storage) == 0 &&
                         same_steps(output.view, unread.view) &&
                         (output.view.offset - unread.view.offset) % node.output_alignment == 0;
      if (suits) node.own[0] = output;
    });
  }

  bool is_worth_computing_again(const Node& producer, const Node& consumer,
                                StorageId storage) const {
    // Each product of a few can work out its vector sooner than a launch can.
    if (consumer.has_vector()) return producer.after.count(Step::Kind::store) == 1;
    const int reads = reads_in(consumer, storage);
    if (readers_[storage] == reads && is_trivial(producer.after)) return true;
    if (elements_read_[storage] <= evaluations_of(producer)) return true;
    return readers_[storage] == 1 && evaluations_of(consumer) <= limits_.most_recomputed;
  }

  void compute_again(Position from, Position at, StorageId storage) {
    const Node& producer = nodes_[from];
    const Node& consumer = nodes_[at];
    if (!graph_.is_private(storage) || !hazards_.has_inputs_as_after(producer, from - 1) ||
        !is_free_of_races(producer) || !is_worth_computing_again(producer, consumer, storage)) {
      return;
    }
    std::optional<Node> node = inlined(producer, consumer, storage);
    if (!node || !is_free_of_races(*node) || !can_launch(*node, limits_)) return;
    replace(at, std::move(*node));
    if (readers_[storage] > 0) return;

    Node rest = producer;
    rest.after.prune([&](const Operand& output) { return output.storage != storage; });
    if (rest.after.empty()) {
      remove(from);
    } else {
      replace(from, std::move(rest));
    }
  }

  Graph& graph_;
  std::vector<Node>& nodes_;
  const Limits& limits_;
  const PlanOptions& options_;
  Hazards hazards_;
  // For each storage: the operands of nodes that read it, and how many elements they read in all.
  std::vector<int> readers_;
  std::vector<Term> elements_read_;
  std::vector<bool> is_gone_;
};

}  // namespace

void fuse(Graph& graph, const Limits& limits, const PlanOptions& options) {
  if (graph.nodes.size() > 1) Fusion(graph, limits, options).run();
}

}  // namespace gpud::core::server
