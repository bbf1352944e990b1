#include "server/lowering/decompose.hpp"

#include "protocol/inference/op_rules.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

constexpr std::array lowerings{
#define GPUD_FAMILY(name, ...) lower_##name,
#include "protocol/ops/ops.def"
};

/// A lowering may then write its output piecemeal, and need not care what that overwrites.
std::optional<Call> with_overlaps_copied(Builder& builder, const Call& call) {
  std::optional<Call> changed;
  if (info(call.op).family == Family::elementwise || call.kernel) return changed;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs[i].storage != call.output.storage) continue;
    const Operand input = call.tensor(i);
    const bool is_in_place =
        info(call.op).family == Family::index_copy && i == 0 && input.coincides_with(call.output);
    if (is_in_place || !input.overlaps(call.output)) continue;
    if (!changed) changed = call;
    changed->inputs[i] = builder.copy_of(input, input.dtype());
  }
  return changed;
}

/// They are checked even if the result is empty.
bool has_indices(const Call& call) {
  return call.inputs.size() > 1 && role_of(info(call.op), 1) == InputRole::index;
}

}  // namespace

void decompose(Graph& graph, const Limits& limits, const Undecided& undecided) {
  Builder builder(graph, limits, undecided);
  // A given buffer is zeroed before the run, if it must be, and a temporary before its first use.
  const auto zero_if_needed = [&](StorageId id) {
    if (id == no_storage || !graph.is_temporary(id)) return;
    const Term words = divide_up(std::exchange(graph.storages[id].zeroed, 0), 4);
    builder.zero({id, {DType::i32, 0, {words}, {1}}});
  };
  graph.nodes.reserve(graph.calls.size());
  for (CallId id = 0; id < graph.calls.size(); ++id) {
    const Call& call = graph.calls[id];
    builder.begin(id);
    for (const Argument& input : call.inputs) zero_if_needed(input.storage);
    zero_if_needed(call.output.storage);
    if (call.output.view.empty() && !has_indices(call)) continue;
    const std::optional<Call> changed = with_overlaps_copied(builder, call);
    lowerings.at(static_cast<size_t>(info(call.op).family))(builder, changed ? *changed : call);
  }
}

}  // namespace gpud::core::server
