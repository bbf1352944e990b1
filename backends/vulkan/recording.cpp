#include "backends/vulkan/recording.hpp"

#include "protocol/wire/frame.hpp"

namespace gpud::core::vulkan {
namespace {

/// An index into so many bytes fits a kernel's 32 bits, whatever the dtype.
constexpr uint64_t widest_window = uint64_t{1} << 30;

/// Groups past a launch's last do nothing, so a grid also serves smaller launches. Up to this size
/// they cost little, and their indices cannot overflow.
constexpr uint64_t max_shared_grid = 1 << 16;

uint64_t size_of_grid(kernels::Groups groups) {
  return uint64_t{groups[0]} * groups[1];
}

bool serves(kernels::Groups grid, kernels::Groups needed) {
  return grid == needed ||
         (size_of_grid(needed) <= size_of_grid(grid) && size_of_grid(grid) <= max_shared_grid);
}

kernels::Groups with_spare_groups(kernels::Groups groups) {
  const std::array doubled{groups[0], 2 * groups[1], groups[2]};
  return serves(doubled, groups) ? doubled : groups;
}

/// The whole buffer, or as much of it as may be bound, with `binding` in the middle.
ByteRange window_around(ByteRange binding, uint64_t buffer_size, const Limits& limits) {
  const uint64_t most = std::min({widest_window, limits.max_binding, buffer_size}) /
                        binding_alignment * binding_alignment;
  if (binding.size() >= most) return binding;
  const uint64_t margin = (most - binding.size()) / (2 * binding_alignment) * binding_alignment;
  const uint64_t begin =
      std::min(binding.begin - std::min(binding.begin, margin), buffer_size - most);
  return {begin, begin + most};
}

}  // namespace

Recording::Recording(const Owner& owner, std::span<const BoundTask> tasks, const Timestamps* ticks)
    : owner_(owner) {
  std::vector<std::vector<BufferRange>> operands;
  for (const BoundTask& task : tasks) {
    KernelDevice::Dispatch dispatch = owner.kernels.dispatch_of(task);
    add_command(dispatch);
    std::vector<BufferRange>& ranges = operands.emplace_back();
    for (const auto& [serial, bytes] : commands_.back().windows)
      ranges.push_back(
          {buffer_of(*dispatch.memory[ranges.size()]).get(), bytes.begin, bytes.size()});
  }

  const auto count = static_cast<uint32_t>(tasks.size());
  resources_ = std::make_shared<Resources>(owner.device, parameters_.size(), count);
  CommandList& list = resources_->list;
  const uint32_t timed_starts = ticks != nullptr ? ticks->count() - 1 : 0;
  // The validation layers take a write anywhere in a window for a write to all of it.
  const bool is_serial = owner.device.physical().instance->validates();
  for (uint32_t i = 0; i < count; ++i) {
    if (i < timed_starts) list.write_timestamp(*ticks, i);
    const auto& [shader, groups, windows, parameters] = commands_[i];
    const bool next_waits =
        is_serial || i + 1 < timed_starts || i + 1 == count || tasks[i + 1].waits;
    list.dispatch(shader->pipeline(),
                  {resources_->parameters.get(), parameters.begin, parameters.size()}, operands[i],
                  groups, next_waits ? CommandList::Next::waits : CommandList::Next::runs_beside);
  }
  if (ticks != nullptr) list.write_timestamp(*ticks, timed_starts);
  list.end();
  unsent_ = {0, parameters_.size()};
}

bool Recording::rebind(size_t index, const BoundTask& task) {
  const Command& command = commands_.at(index);
  std::optional<KernelDevice::Dispatch> dispatch = owner_.kernels.find_dispatch(task);
  if (!dispatch || dispatch->kernel != command.shader) return false;
  kernels::Launch& launch = dispatch->launch;
  // A user's kernel sees its grid and its bindings, so they must be exactly right.
  const bool is_exact = launch.variant.is_users();
  if (is_exact && command.groups != launch.groups) return false;
  if (!serves(command.groups, launch.groups)) {
    command.shader->needs_spare_groups = true;
    return false;
  }
  for (size_t slot = 0; slot < command.windows.size(); ++slot) {
    const auto& [serial, bytes] = command.windows[slot];
    const ByteRange& binding = launch.bindings[slot];
    if (dispatch->memory[slot]->serial != serial || binding.begin < bytes.begin ||
        binding.end > bytes.end || (is_exact && binding.size() != bytes.size()))
      return false;
  }
  set_parameters(command, launch);
  return true;
}

void Recording::run() {
  if (unsent_) {
    for (uint64_t at = unsent_->begin; at < unsent_->end; at += max_payload_size) {
      const size_t size = std::min<uint64_t>(unsent_->end - at, max_payload_size);
      owner_.queue.upload({&parameters_[at], size}, resources_->parameters.get(), at);
    }
    unsent_.reset();
  }
  owner_.queue.execute({resources_, &resources_->list});
}

void Recording::add_command(KernelDevice::Dispatch& dispatch) {
  kernels::Launch& launch = dispatch.launch;
  const uint64_t begin = parameters_.size();
  parameters_.resize(begin + round_up<uint64_t>(parameters_of(launch).size, binding_alignment));

  Command& command = commands_.emplace_back();
  command.shader = std::static_pointer_cast<Shader>(dispatch.kernel);
  command.groups =
      command.shader->needs_spare_groups ? with_spare_groups(launch.groups) : launch.groups;
  command.parameters = {begin, parameters_.size()};
  for (size_t slot = 0; const Memory* memory : dispatch.memory) {
    ByteRange bytes = launch.bindings[slot++];
    if (!launch.variant.is_users())
      bytes = window_around(bytes, buffer_of(*memory).size(), owner_.device.physical().limits);
    command.windows.push_back({memory->serial, bytes});
  }
  set_parameters(command, launch);
}

void Recording::set_parameters(const Command& command, kernels::Launch& launch) {
  for (size_t slot = 0; slot < command.windows.size(); ++slot)
    kernels::widen_binding(launch, slot, command.windows[slot].bytes);
  const ConstBytes bytes = parameters_of(launch);
  const auto [begin, end] = command.parameters;
  if (std::memcmp(&parameters_[begin], bytes.data, bytes.size) == 0) return;
  std::memcpy(&parameters_[begin], bytes.data, bytes.size);
  unsent_ = unsent_ ? ByteRange{std::min(unsent_->begin, begin), std::max(unsent_->end, end)}
                    : command.parameters;
}

}  // namespace gpud::core::vulkan
