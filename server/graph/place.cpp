#include "base/bytes.hpp"
#include "server/graph/arena.hpp"
#include "server/graph/passes.hpp"

namespace gpud::core::server {
namespace {

/// Looking further back for a dependence would gain little, and the pass must stay linear.
constexpr size_t most_open_accesses = 64;

/// So much memory may lie unused in any storage.
constexpr uint64_t cheap_size = 2 * mebibyte;

/// The spare bytes for a storage that other arguments may make larger. Little memory is at stake in
/// a small one, and a count of keys or tokens often starts small.
uint64_t headroom_for(uint64_t size, bool is_frugal) {
  return is_frugal ? size / 64 : std::min(15 * size, std::max(cheap_size, size / 8));
}

class ArenaPacker {
 public:
  ArenaPacker(const Graph& graph, uint64_t max_allocation, const PlanOptions& options, Plan& plan)
      : graph_(graph),
        plan_(plan),
        max_allocation_(max_allocation - max_allocation % binding_alignment),
        is_frugal_(options.is_frugal),
        varying_(graph.worksheet->find_varying()),
        large_(max_allocation_),
        small_(max_allocation_),
        rooms_(graph.storages.size()),
        last_uses_(graph.storages.size()) {
    plan.homes.resize(graph.storages.size());
  }

  void run() {
    for (StorageId id = 0; id < graph_.storages.size(); ++id) {
      // A temporary that was fused away keeps this home, where a failure can still be traced.
      const Storage& storage = graph_.storages[id];
      plan_.homes[id].area =
          storage.kind == Storage::Kind::given ? storage.number : plan_.first_arena_area();
    }
    for_each_use([&](size_t at, StorageId id) { last_uses_[id] = at; });
    for (size_t at = 0; at < graph_.nodes.size(); ++at) {
      for_each_storage(graph_.nodes[at], [&](StorageId id) { settle(id); });
      plan_.launches[at].waits = must_wait(graph_.nodes[at]);
      for_each_storage(graph_.nodes[at], [&](StorageId id) { vacate(id, at); });
    }
    plan_.arena = large_.part_sizes();
    const auto first_small = static_cast<uint32_t>(plan_.arena.size());
    plan_.arena.insert(plan_.arena.end(), small_.part_sizes().begin(), small_.part_sizes().end());
    for (StorageId id = 0; id < graph_.storages.size(); ++id) {
      if (graph_.is_temporary(id) && rooms_[id] > 0 && is_small(id))
        plan_.homes[id].area += first_small;
    }
  }

 private:
  struct Access {
    StorageId storage;
    bool writes;
  };

  template <class Visitor>
  static void for_each_storage(const Node& node, const Visitor& visit) {
    node.for_each_input([&](const Operand& input) { visit(input.storage); });
    node.for_each_output([&](const Operand& output) { visit(output.storage); });
  }

  template <class Visitor>
  void for_each_use(const Visitor& visit) const {
    for (size_t at = 0; at < graph_.nodes.size(); ++at)
      for_each_storage(graph_.nodes[at], [&](StorageId id) { visit(at, id); });
  }

  uint64_t room_for(Term size) const {
    const auto present = static_cast<uint64_t>(size.present_value());
    const uint64_t spare =
        Worksheet::varies(size, varying_) ? headroom_for(present, is_frugal_) : 0;
    const uint64_t wanted = std::min(present + spare, max_allocation_);
    const uint64_t room = round_up(std::max({present, wanted, uint64_t{1}}), binding_alignment);
    less(room, size).pinned();
    // A plan does not serve work so much smaller that most of its memory would be wasted.
    if (present > cheap_size) less(size, present / 4).pinned();
    return room;
  }

  bool is_small(StorageId id) const { return rooms_[id] <= mebibyte; }
  Arena& arena_of(StorageId id) { return is_small(id) ? small_ : large_; }

  void settle(StorageId id) {
    const Storage& storage = graph_.storages[id];
    if (storage.kind == Storage::Kind::given || rooms_[id] > 0) return;
    const uint64_t room = rooms_[id] = room_for(storage.size);
    Plan::Home& home = plan_.homes[id];
    if (storage.kind == Storage::Kind::temporary) {
      home = arena_of(id).take(room);
      home.area += plan_.first_arena_area();
    } else if (storage.kind == Storage::Kind::report) {
      home = {plan_.reports_area(), std::exchange(plan_.reports_size, plan_.reports_size + room)};
    } else {
      home = {plan_.tables_area(), plan_.tables.size()};
      const std::vector<std::byte>& table = graph_.tables[storage.number];
      plan_.tables.insert(plan_.tables.end(), table.begin(), table.end());
      plan_.tables.resize(home.offset + room);
    }
  }

  void vacate(StorageId id, size_t at) {
    if (!graph_.is_temporary(id) || last_uses_[id] != at) return;
    last_uses_[id] = SIZE_MAX;
    const Plan::Home home = plan_.homes[id];
    arena_of(id).give_back({home.area - plan_.first_arena_area(), home.offset}, rooms_[id]);
  }

  bool share_bytes(StorageId a, StorageId b) const {
    const auto bytes_of = [&](StorageId id) {
      return ByteRange{plan_.homes[id].offset, plan_.homes[id].offset + rooms_[id]};
    };
    return a == b || (plan_.homes[a].area == plan_.homes[b].area && is_small(a) == is_small(b) &&
                      bytes_of(a).overlaps(bytes_of(b)));
  }

  bool must_wait(const Node& node) {
    std::vector<Access> own;
    node.for_each_input([&](const Operand& input) { own.push_back({input.storage, false}); });
    node.for_each_output([&](const Operand& output) { own.push_back({output.storage, true}); });
    const auto is_hazard = [&](const Access& access) {
      return std::ranges::any_of(open_, [&](const Access& earlier) {
        return (access.writes || earlier.writes) && share_bytes(access.storage, earlier.storage);
      });
    };
    const bool waits =
        open_.empty() || open_.size() > most_open_accesses || std::ranges::any_of(own, is_hazard);
    if (waits) open_.clear();
    open_.insert(open_.end(), own.begin(), own.end());
    return waits;
  }

  const Graph& graph_;
  Plan& plan_;
  uint64_t max_allocation_;
  bool is_frugal_;
  std::vector<bool> varying_;
  // A row's sum would otherwise split the gap that the next matrix needs.
  Arena large_, small_;
  std::vector<uint64_t> rooms_;  // 0 until a storage has its home, and for a given one
  std::vector<size_t> last_uses_;
  std::vector<Access> open_;  // of the launches since the last that waits
};

}  // namespace

void place(const Graph& graph, uint64_t max_allocation, const PlanOptions& options, Plan& plan) {
  ArenaPacker(graph, max_allocation, options, plan).run();
}

}  // namespace gpud::core::server
