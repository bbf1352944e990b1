#include "server/graph/passes.hpp"

namespace gpud::core::server {
namespace {

struct BufferUse {
  StorageId* storage;
  const Layout* view;
  BasicByteRange<Term> bytes;
};

/// Uses whose footprints overlap, even by way of others, keep one storage. The plan relies only on
/// the gaps between such runs, and not on how the uses lie within one.
void separate(Graph& graph, std::vector<BufferUse>& uses) {
  const auto start_of = [](const BufferUse& use) { return use.bytes.begin.present_value(); };
  for (BufferUse& use : uses) use.bytes = footprint(*use.view);
  std::ranges::stable_sort(uses, {}, start_of);
  const Storage whole = graph.storages[*uses[0].storage];
  std::optional<Term> earlier_end;
  StorageId storage = *uses[0].storage;
  for (auto first = uses.begin(); first != uses.end();) {
    auto [begin, end] = first->bytes;
    auto past = first + 1;
    for (; past != uses.end() && start_of(*past) < end.present_value(); ++past) {
      begin = min(begin, past->bytes.begin);
      end = max(end, past->bytes.end);
    }
    if (earlier_end && *earlier_end <= begin) storage = graph.add(whole);
    for (; first != past; ++first) *first->storage = storage;
    earlier_end = end;
  }
}

}  // namespace

void separate_buffers(Graph& graph) {
  std::vector<bool> is_written(graph.given_count);
  const auto note_written = [&](StorageId storage) {
    if (storage < graph.given_count) is_written[storage] = true;
  };
  for (const Call& call : graph.calls) {
    note_written(call.output.storage);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (call.writes_input(i)) note_written(call.inputs[i].storage);
    }
  }
  std::vector<std::vector<BufferUse>> uses(graph.given_count);
  const auto note = [&](StorageId& storage, const Layout& view) {
    if (storage < graph.given_count && is_written[storage] && !view.empty())
      uses[storage].push_back({&storage, &view, {}});
  };
  for (Call& call : graph.calls) {
    for (Argument& input : call.inputs) note(input.storage, input.view);
    note(call.output.storage, call.output.view);
  }
  for (std::vector<BufferUse>& of_one : uses) {
    if (of_one.size() > 1) separate(graph, of_one);
  }
}

}  // namespace gpud::core::server
