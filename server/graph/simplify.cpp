#include <bit>
#include <map>
#include <numeric>
#include <ranges>

#include "base/overloaded.hpp"
#include "server/graph/passes.hpp"
#include "server/graph/words.hpp"

namespace gpud::core::server {
namespace {

void add_kind(const Node& node, Words& words) {
  const auto add = [&](auto... fields) { (words.push_back(static_cast<int64_t>(fields)), ...); };
  add(node.kind.index(), node.may_skip);
  std::visit(
      Overloaded{[&](const Reduce& kind) { add(kind.op, kind.dtype, kind.keeps_negative_zero); },
                 [&](const Scan& kind) { add(kind.op, kind.dtype, kind.chunk); },
                 [&](const Rank& kind) { add(kind.order, kind.chunk, kind.keep, kind.run); },
                 [&](const Pick& kind) {
                   add(kind.clips, kind.reports, kind.keeps_greatest, kind.is_in_order, kind.adds);
                 },
                 [&](const Tally& kind) { add(kind.dtype); },
                 [&](const Matmul& kind) { add(kind.kernel, kind.is_portable); },
                 [&](const Matvec& kind) { add(kind.dtype); },
                 [&](const BlockProduct& kind) { add(kind.is_fast); },
                 [&](const BlockMatmul& kind) { add(kind.kernel); },
                 [&](const Window& kind) {
                   add(kind.fold, kind.kernel);
                   for (const Window::Side& side : kind.sides)
                     add(side.first, side.stride, side.dilation);
                 },
                 [&](const Attention& kind) {
                   add(kind.kernel, kind.rows, std::bit_cast<int32_t>(kind.scale),
                       kind.causal_offset.value_or(INT64_MAX), kind.is_striped,
                       std::bit_cast<int32_t>(kind.cap));
                 },
                 // Two runs on equal inputs need not agree.
                 [&](const UserKernel& /*kind*/) { add(node.calls[0]); },
                 [](const auto& /*kind*/) {}},
      node.kind);
}

/// Numbers what each storage holds by how it came about: by which node, from which inputs, over
/// which earlier contents. A temporary that ends up as an earlier one did need not be made.
class Sharing {
 public:
  explicit Sharing(Graph& graph)
      : graph_(graph),
        last_writers_(graph.storages.size()),
        contents_(graph.storages.size()),
        stands_for_(graph.storages.size()) {
    std::iota(stands_for_.begin(), stands_for_.end(), 0);
    for (StorageId id = 0; id < contents_.size(); ++id)
      contents_[id] = is_shareable(id) ? 0 : -1 - int64_t{id};
    for (const Node& node : graph.nodes)
      node.for_each_output([&](const Operand& output) { last_writers_[output.storage] = &node; });
  }

  void run() {
    for (Node& node : graph_.nodes) {
      node.for_each_operand([&](Operand& operand) { redirect(operand); });
      const int64_t work = number_for(words_for(node));
      int64_t position = 0;
      node.for_each_output([&](const Operand& output) {
        contents_[output.storage] = number_for({-1, work, position++, contents_[output.storage]});
      });
      node.for_each_output([&](const Operand& output) {
        if (last_writers_[output.storage] == &node) share(output.storage);
      });
    }
    for (Call& call : graph_.calls) {
      if (call.check) redirect(call.check->indices);
    }
  }

 private:
  void redirect(Operand& operand) const {
    if (operand.storage != no_storage) operand.storage = stands_for_[operand.storage];
  }

  bool is_shareable(StorageId id) const {
    const Storage& storage = graph_.storages[id];
    return !storage.is_piece && (graph_.is_private(id) || storage.kind == Storage::Kind::report);
  }

  Words words_for(const Node& node) const {
    Words words;
    words.reserve(64);
    add_kind(node, words);
    add_identity(node.before, words);
    add_identity(node.after, words);
    for (const Operand& operand : node.own) add_identity(operand.view, words);
    node.for_each_input([&](const Operand& input) { words.push_back(contents_[input.storage]); });
    return words;
  }

  int64_t number_for(Words words) {
    return numbers_.try_emplace(std::move(words), std::ssize(numbers_) + 1).first->second;
  }

  /// It has been written for the last time.
  void share(StorageId id) {
    if (!is_shareable(id) || stands_for_[id] != id) return;
    Storage& storage = graph_.storages[id];
    StorageId& earlier = holders_.try_emplace({contents_[id], storage.kind}, id).first->second;
    const auto op_of = [&](StorageId of) { return graph_.calls[last_writers_[of]->calls[0]].op; };
    if (graph_.is_batch && op_of(earlier) == op_of(id)) earlier = id;
    if (earlier == id) return;
    stands_for_[id] = earlier;
    storage.kind = Storage::Kind::temporary;  // a report too is then of no use
  }

  Graph& graph_;
  std::vector<const Node*> last_writers_;
  std::vector<int64_t> contents_;  // 0 for nothing yet
  std::vector<StorageId> stands_for_;
  ByWords<int64_t> numbers_;
  std::map<std::pair<int64_t, Storage::Kind>, StorageId> holders_;
};

std::vector<bool> find_dead(const Graph& graph) {
  std::vector<bool> is_dead(graph.nodes.size());
  std::vector<bool> is_read(graph.storages.size());
  for (size_t at = graph.nodes.size(); at-- > 0;) {
    bool is_needed = false;
    graph.nodes[at].for_each_output([&](const Operand& output) {
      is_needed = is_needed || !graph.is_private(output.storage) || is_read[output.storage];
    });
    is_dead[at] = !is_needed;
    if (is_dead[at]) continue;
    graph.nodes[at].for_each_input([&](const Operand& input) { is_read[input.storage] = true; });
  }
  return is_dead;
}

/// Positions travel through every stage of a sort, and are most of its memory.
void drop_unused_positions(Graph& graph) {
  std::vector<bool> is_read(graph.storages.size());
  for (Node& node : graph.nodes | std::views::reverse) {
    if (Rank* rank = std::get_if<Rank>(&node.kind)) {
      const StorageId positions = node.after.operands.back().storage;
      if (graph.is_private(positions) && !is_read[positions]) {
        node.after.prune([&](const Operand& output) { return output.storage != positions; });
        rank->has_positions = false;
        node.own.resize(1);
      }
    }
    node.for_each_input([&](const Operand& input) { is_read[input.storage] = true; });
  }
}

}  // namespace

void simplify(Graph& graph, const PlanOptions& options) {
  if (options.fuses && graph.calls.size() > 1) {
    graph.worksheet->fold_constants();
    if (!options.is_frugal) Sharing(graph).run();
    graph.drop_nodes(find_dead(graph));
  }
  drop_unused_positions(graph);
}

}  // namespace gpud::core::server
