#include "server/worker/fusion.hpp"

#include <span>
#include <unordered_map>
#include <utility>

#include "server/lowering/call.hpp"

namespace gpud::core::server {
namespace {

using Use = FusionPlanner::Use;

/// Reduces commands to their uses of buffers.
class Structure {
 public:
  explicit Structure(const std::vector<Command>& commands) {
    uses.reserve(2 * commands.size());
    for (size_t position = 0; position < commands.size(); ++position) {
      const Command& command = commands[position];
      if (const auto* allocate = std::get_if<Allocate>(&command)) {
        allocations.emplace_back(position, add(Use::Role::allocate, allocate->buffer).number);
      } else if (const auto* release = std::get_if<Release>(&command)) {
        add(Use::Role::release, release->buffer);
        live_.erase(release->buffer);
      } else if (const auto* write = std::get_if<Write>(&command)) {
        add(Use::Role::output, write->buffer);
      } else if (const auto* read = std::get_if<Read>(&command)) {
        add(Use::Role::download, read->buffer);
      } else if (const auto* load = std::get_if<Load>(&command)) {
        add(Use::Role::output, load->weight.buffer);
      } else if (const auto* store = std::get_if<Store>(&command)) {
        add(Use::Role::download, store->weight.buffer);
      } else if (const auto* apply = std::get_if<Apply>(&command)) {
        add_apply(*apply);
      } else if (std::holds_alternative<Replay>(command) ||
                 std::holds_alternative<Reserve>(command)) {
        uses.push_back({Use::Role::anything, 0});
      }
    }
  }

  std::vector<Use> uses;
  std::vector<std::pair<size_t, uint32_t>> allocations;  // a command's position, and its buffer
  uint32_t buffer_count = 0;
  bool has_fusable_input = false;

 private:
  struct Live {
    uint32_t number;
    const View* written = nullptr;
  };

  Live& find(BufferId id) {
    const auto [entry, is_new] = live_.try_emplace(id, Live{buffer_count});
    buffer_count += is_new ? 1 : 0;
    return entry->second;
  }

  Live& add(Use::Role role, BufferId id) {
    Live& buffer = find(id);
    uses.push_back({role, buffer.number});
    return buffer;
  }

  void add_apply(const Apply& apply) {
    const bool is_known = static_cast<size_t>(apply.op) < op_count();
    const bool is_elementwise = is_known && info(apply.op).family == Family::elementwise;
    for (const TensorRef& input : apply.inputs) {
      if (input.scalar) continue;
      const View* written = find(input.buffer).written;
      const bool fuses = is_elementwise && written != nullptr && *written == input.view &&
                         input.view.shape == apply.output.view.shape;
      has_fusable_input |= fuses;
      add(fuses ? Use::Role::fusable_input : Use::Role::input, input.buffer);
    }
    const bool defers = is_known && has_expression(apply.op) &&
                        (apply.op != Op::matmul || is_like_new(apply.output.view));
    add(defers ? Use::Role::deferrable_output : Use::Role::output, apply.output.buffer).written =
        &apply.output.view;
  }

  std::unordered_map<BufferId, Live> live_;
};

/// The buffers whose whole life is: allocate, one deferrable write, fusable reads, release.
std::vector<bool> find_candidates(const std::vector<Use>& uses, size_t buffer_count) {
  enum class Stage : uint8_t { unseen, allocated, written, released, unfit };
  std::vector<Stage> stages(buffer_count, Stage::unseen);
  uint32_t seen = 0;
  uint32_t first_fit = 0;
  for (const auto& [role, buffer] : uses) {
    if (role == Use::Role::anything) {
      first_fit = seen;
      continue;
    }
    seen = std::max(seen, buffer + 1);
    Stage& stage = stages[buffer];
    Stage next = Stage::unfit;
    if (stage == Stage::unseen && role == Use::Role::allocate) next = Stage::allocated;
    if (stage == Stage::allocated && role == Use::Role::deferrable_output) next = Stage::written;
    if (stage == Stage::written && role == Use::Role::fusable_input) next = Stage::written;
    if (stage == Stage::written && role == Use::Role::release) next = Stage::released;
    stage = buffer < first_fit ? Stage::unfit : next;
  }
  std::vector<bool> candidates;
  candidates.reserve(buffer_count);
  for (const Stage stage : stages) candidates.push_back(stage == Stage::released);
  return candidates;
}

/// Keeps the candidates that would be computed once, and before their inputs change. It goes
/// backwards, because where a result is computed depends on whether its readers' results are
/// stored.
std::vector<bool> find_deferred(const std::vector<Use>& uses, size_t buffer_count) {
  struct Future {
    size_t next_write = SIZE_MAX;
    std::optional<size_t> root;  // the stored output that its readers lead to
  };
  std::vector<bool> deferred = find_candidates(uses, buffer_count);
  std::vector<Future> futures(buffer_count);
  const auto is_input = [](const Use& use) {
    return use.role == Use::Role::input || use.role == Use::Role::fusable_input;
  };
  for (size_t at = uses.size(); at-- > 0;) {
    const auto [role, output] = uses[at];
    if (role != Use::Role::output && role != Use::Role::deferrable_output) continue;
    size_t first = at;
    while (first > 0 && is_input(uses[first - 1])) --first;
    const std::span<const Use> inputs(&uses[first], at - first);

    size_t root = futures[output].root.value_or(at);
    const auto changes_first = [&](const Use& input) {
      return futures[input.buffer].next_write < root;
    };
    if (root == at || std::ranges::any_of(inputs, changes_first)) deferred[output] = false;
    if (!deferred[output]) root = at;

    futures[output].next_write = at;
    for (const Use& input : inputs) {
      const std::optional<size_t> other = std::exchange(futures[input.buffer].root, root);
      if (other && other != root) deferred[input.buffer] = false;
    }
  }
  return deferred;
}

}  // namespace

std::vector<bool> FusionPlanner::plan(const std::vector<Command>& commands) {
  std::vector<bool> by_position(commands.size());
  Structure structure(commands);
  if (!structure.has_fusable_input) return by_position;

  const std::vector<bool>* deferred = plans_.find(structure.uses);
  if (deferred == nullptr) {
    std::vector<bool> found = find_deferred(structure.uses, structure.buffer_count);
    const size_t weight = std::max(structure.uses.size(), least_weight);
    deferred = &plans_.insert(std::move(structure.uses), std::move(found), weight);
  }
  for (const auto& [position, buffer] : structure.allocations)
    by_position[position] = (*deferred)[buffer];
  return by_position;
}

}  // namespace gpud::core::server
