#include "server/runtime/stretch.hpp"

#include <bit>

namespace gpud::core::server {

void Stretch::clear() {
  members_.clear();
  made_.clear();
  found_.clear();
  highest_id_ = 0;
  ops_.clear();
  named_.clear();
  commands.clear();
  releases.clear();
}

bool Stretch::add(const Command& command, uint64_t number) {
  if (const auto* allocation = std::get_if<Allocate>(&command)) return add_allocation(*allocation);
  if (const auto* release = std::get_if<Release>(&command)) return add_release(release->buffer);
  const auto* apply = std::get_if<Apply>(&command);
  const auto* run = std::get_if<RunKernel>(&command);
  if (apply == nullptr && run == nullptr) return false;
  if (run != nullptr) kernels_.at(run->setup);
  for (const TensorRef& input : apply != nullptr ? apply->inputs : run->inputs)
    named_.push_back(input.scalar ? 0 : join(input.buffer));
  if (apply != nullptr) {
    if (apply->output.scalar) fail(ErrorKind::invalid, "a scalar cannot be written to");
    named_.push_back(join(apply->output.buffer));
  }
  ops_.push_back(&command);
  commands.push_back(number);
  return true;
}

// Clients count their ids upward, and any other order ends the stretch.
bool Stretch::add_allocation(const Allocate& allocation) {
  const auto [id, size] = allocation;
  if (!is_apart_from(id) || size > max_allocation_ || session_buffers_.find(id) != nullptr)
    return false;
  highest_id_ = id;
  made_.emplace_back(id, members_.size());
  members_.push_back({id, size, true});
  return true;
}

bool Stretch::add_release(BufferId id) {
  if (const std::optional<uint32_t> member = find(id)) {
    if (std::exchange(members_[*member].is_released, true)) return false;
    if (!members_[*member].is_new) releases.push_back(id);
    return true;
  }
  const Buffer* buffer = session_buffers_.find(id);
  if (buffer == nullptr) return false;
  // One that no op has named is no part of the graph, nor of its key.
  highest_id_ = std::max(highest_id_, id);
  if (!found_.try_emplace(id, UINT32_MAX).second) return false;
  releases.push_back(id);
  return true;
}

std::optional<uint32_t> Stretch::find(BufferId id) const {
  // An op mostly names what was made just before it.
  const ptrdiff_t recent = std::min<ptrdiff_t>(std::ssize(made_), 4);
  const auto first =
      recent > 0 && made_.end()[-recent].first <= id ? made_.end() - recent : made_.begin();
  if (first != made_.end() && first->first <= id) {
    const auto made = std::lower_bound(first, made_.end(), std::pair(id, 0U));
    if (made != made_.end() && made->first == id) return made->second;
  }
  const auto found = found_.find(id);
  if (found == found_.end() || found->second == UINT32_MAX) return std::nullopt;
  return found->second;
}

uint32_t Stretch::join(BufferId id) {
  const std::optional<uint32_t> member = find(id);
  if (member ? members_[*member].is_released : found_.contains(id))
    fail(ErrorKind::invalid, "unknown buffer ", id);
  if (member) return *member;
  members_.push_back({id, session_buffers_.at(id).size, false});
  highest_id_ = std::max(highest_id_, id);
  return found_[id] = static_cast<uint32_t>(members_.size() - 1);
}

void Stretch::finish() {
  key.assign({0, 0, std::ssize(members_)});
  numbers.clear();
  buffers.clear();
  allocations.clear();
  for (const Member& member : members_) {
    key.push_back(member.is_temporary() ? 2 : member.is_new ? 1 : 0);
    numbers.push_back(static_cast<int64_t>(member.size));
    if (member.is_temporary()) continue;
    buffers.push_back(member.id);
    if (member.is_new) allocations.push_back({member.id, member.size});
  }
  auto member = named_.begin();
  for (const Command* command : ops_) {
    if (const auto* run = std::get_if<RunKernel>(command)) {
      const auto& [kernel, group, local_bytes] = run->setup;
      key.insert(key.end(), {static_cast<int64_t>(Op::kernel) << 32 | std::ssize(run->inputs) << 16,
                             static_cast<int64_t>(kernel), group[0], group[1], group[2],
                             static_cast<int64_t>(local_bytes)});
      for (const TensorRef& input : run->inputs) key.push_back(add_numbers(input, *member++));
      continue;
    }
    const auto& [op, inputs, output, attributes] = std::get<Apply>(*command);
    key.push_back(static_cast<int64_t>(op) << 32 | std::ssize(inputs) << 16 |
                  std::ssize(attributes.items));
    for (const TensorRef& input : inputs) key.push_back(add_numbers(input, *member++));
    key.push_back(add_numbers(output, *member++));
    for (const auto& [name, values, real] : attributes.items) {
      key.push_back(static_cast<int64_t>(name) << 16 | std::ssize(values));
      key.insert(key.end(), values.begin(), values.end());
      key.push_back(std::bit_cast<int64_t>(real));
    }
  }
}

// It reads the numbers in the order that finish() wrote them.
void Stretch::add_calls(Graph& graph) const {
  // The groups of Worksheet::read_alike().
  constexpr uint64_t extents = 0;
  constexpr uint64_t new_sizes = 1;
  constexpr uint64_t offsets_of_first_member = 2;
  Worksheet& sheet = *graph.worksheet;
  graph.is_batch = true;
  std::vector<Term> sizes;
  sizes.reserve(members_.size());
  for (const Member& member : members_)
    sizes.push_back(member.is_new ? sheet.read_alike(new_sizes) : sheet.read());
  std::vector<StorageId> storages(members_.size());
  for (size_t i = 0; i < members_.size(); ++i) {
    if (!members_[i].is_temporary()) storages[i] = graph.add_given(sizes[i]);
  }
  for (size_t i = 0; i < members_.size(); ++i) {
    if (members_[i].is_temporary()) storages[i] = graph.add({Storage::Kind::temporary, sizes[i]});
  }

  auto next = named_.begin();
  const auto read_argument = [&](const TensorRef& tensor) -> Argument {
    const uint32_t member = *next++;
    if (tensor.scalar) return Literal{category_of(*tensor.scalar), sheet.read()};
    const Term offset =
        sheet.read_alike(members_[member].is_new ? extents : offsets_of_first_member + member);
    const Layout view = read_layout(tensor.view, offset, [&] { return sheet.read_alike(extents); });
    check_view(view, sizes[member]);
    graph.storages[storages[member]].is_wanted = false;
    return Operand{storages[member], view};
  };
  const auto read_inputs = [&](const std::vector<TensorRef>& given) {
    std::vector<Argument> inputs;
    inputs.reserve(given.size());
    for (const TensorRef& input : given) inputs.push_back(read_argument(input));
    return inputs;
  };
  for (const Command* command : ops_) {
    if (const auto* run = std::get_if<RunKernel>(command)) {
      graph.add_kernel_call(kernels_.at(run->setup), read_inputs(run->inputs));
    } else {
      const auto& apply = std::get<Apply>(*command);
      std::vector<Argument> inputs = read_inputs(apply.inputs);
      const Operand output = read_argument(apply.output).tensor();
      graph.add_call(apply.op, std::move(inputs), output, apply.attributes);
    }
    // A client that drops a result unread still expects the work, as in a loop that it times.
    graph.storages[graph.calls.back().output.storage].is_wanted = true;
  }
}

}  // namespace gpud::core::server
