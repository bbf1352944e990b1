#include "server/worker/replay_plans.hpp"

#include <bit>

#include "base/overloaded.hpp"
#include "server/worker/turn.hpp"

namespace gpud::core::server {
namespace {

constexpr uint64_t bytes_per_task = 2 * kibibyte;

/// So that replays which never repeat leave few keys behind.
uint64_t weight_of(const std::vector<uint64_t>& key) {
  return mebibyte + key.size() * sizeof(uint64_t);
}

}  // namespace

ReplayPlans::ReplayPlans(Device& device, const DeviceInfo& info, MemoryPool& pool,
                         const Programs& programs, Buffers& buffers, JobQueue& jobs)
    : device_(device),
      pool_(pool),
      programs_(programs),
      buffers_(buffers),
      jobs_(jobs),
      capacity_(std::min(info.memory / 32, 256 * mebibyte)),
      plans_(capacity_) {}

template <class Visitor>
void ReplayPlans::for_each_tensor(const Replay& replay, const Visitor& visit) const {
  std::ranges::for_each(replay.arguments, visit);
  std::ranges::for_each(programs_.fixed_tensors(replay.program), visit);
}

std::optional<ReplayPlans::Key> ReplayPlans::key_of(const Replay& replay, bool fuses) const {
  // A recording holds addresses, which a Memory that is freed and made again does not keep.
  Key key{replay.program, replay.arguments.size(), fuses ? 1U : 0U, pool_.trims()};
  bool is_sound = true;
  const auto add = [&](const TensorRef& tensor) {
    if (tensor.scalar) {
      const auto bits = Overloaded{[](bool value) -> uint64_t { return value ? 1 : 0; },
                                   [](auto value) { return std::bit_cast<uint64_t>(value); }};
      key.insert(key.end(), {0, tensor.scalar->index(), std::visit(bits, *tensor.scalar)});
      return;
    }
    const auto [block, view] = buffers_.locate(tensor);
    is_sound = is_sound && buffers_.is_sound(tensor);
    key.insert(key.end(), {std::bit_cast<uintptr_t>(block ? block->memory : nullptr), view.offset,
                           static_cast<uint64_t>(view.dtype), view.rank()});
    key.insert(key.end(), view.shape.begin(), view.shape.end());
    key.insert(key.end(), view.strides.begin(), view.strides.end());
  };
  try {
    for_each_tensor(replay, add);
  } catch (const std::exception&) {
    return std::nullopt;  // expanding it says why
  }
  return is_sound ? std::optional(std::move(key)) : std::nullopt;
}

ReplayPlans::Stage ReplayPlans::stage_of(const Replay& replay, bool fuses) {
  const std::optional<Key> key = key_of(replay, fuses);
  const Plan* plan = key ? plans_.find(*key) : nullptr;
  return plan != nullptr ? plan->stage : Stage::unseen;
}

bool ReplayPlans::begin(const Replay& replay, bool fuses) {
  if (std::exchange(trims_, pool_.trims()) != pool_.trims()) plans_.clear();  // no key can match
  std::optional<Key> key = key_of(replay, fuses);
  if (!key) return false;
  Plan* plan = plans_.find(*key);
  if (plan == nullptr) {
    plans_.insert(*key, {}, weight_of(*key));
    return false;
  }
  if (plan->stage == Stage::noted) record(*plan);
  if (plan->stage == Stage::unfit) return false;

  // With every byte defined beforehand, the tasks are the same each time.
  std::vector<Place> given;
  for_each_tensor(replay, [&](const TensorRef& tensor) {
    buffers_.prepare_input(tensor);
    if (tensor.scalar || plan->stage == Stage::ready) return;
    const auto block = buffers_.locate(tensor).block;
    given.emplace_back(block->memory, block->offset);
  });
  if (plan->stage == Stage::ready) {
    for (const RecordedJob& job : plan->jobs) jobs_.push(job);
    return true;
  }
  std::ranges::sort(given);
  const uint64_t weight = weight_of(*key);
  noting_ = {std::move(*key), std::move(given), {.stage = Stage::noted}, weight};
  return false;
}

void ReplayPlans::note(const DeviceJob& job) {
  if (!noting_) return;
  NotedTask& noted = noting_->plan.noted.emplace_back(NotedTask{job.task, {}});
  noting_->weight += bytes_per_task;
  for (size_t slot = 0; slot < job.blocks.size(); ++slot) {
    const Place& place =
        noted.places.emplace_back(job.blocks[slot]->memory, job.blocks[slot]->offset);
    if (std::ranges::binary_search(noting_->given, place)) continue;
    uint64_t& size = noting_->plan.scratch_sizes[place];
    const uint64_t needed = std::max(size, binding_of(job.task.operands[slot]).end - place.second);
    noting_->weight += needed - std::exchange(size, needed);
  }
  if (noting_->weight > capacity_) end(false);
}

void ReplayPlans::end(bool is_repeatable) {
  if (!noting_) return;
  auto [key, given, plan, weight] = *std::exchange(noting_, std::nullopt);
  if (!is_repeatable) {
    plan = {.stage = Stage::unfit};
    weight = weight_of(key);
  }
  plans_.erase(key);
  plans_.insert(std::move(key), std::move(plan), weight);
}

void ReplayPlans::record(Plan& plan) {
  Plan noted = std::exchange(plan, {.stage = Stage::unfit});
  Plan ready{.stage = Stage::ready};
  try {
    std::map<Place, const Block*> moved;
    for (const auto& [place, size] : noted.scratch_sizes) {
      moved[place] = ready.scratch.emplace_back(pool_.allocate(size)).get();
    }
    std::vector<BoundTask> turn;
    double seconds = 0;
    size_t left = noted.noted.size();
    for (auto& [task, places] : noted.noted) {
      BoundTask& bound = turn.emplace_back(BoundTask{std::move(task), {}});
      for (size_t slot = 0; slot < places.size(); ++slot) {
        const auto found = moved.find(places[slot]);
        bound.memory.push_back(found != moved.end() ? found->second->memory : places[slot].first);
        if (found != moved.end())
          bound.task.operands[slot].offset += found->second->offset - places[slot].second;
      }
      if (!device_.is_prepared(bound.task)) return;
      seconds += estimate_seconds(bound.task, jobs_.limits().rates);
      if (--left > 0 && seconds < Turn::full_seconds) continue;
      const size_t launches = turn.size();
      ready.jobs.push_back(
          {device_.record(std::exchange(turn, {})), std::exchange(seconds, 0), launches});
    }
    plan = std::move(ready);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
  }
}

void ReplayPlans::forget(ProgramId program) {
  plans_.erase_if([&](const Key& key) { return key[0] == program; });
}

void ReplayPlans::clear() {
  noting_.reset();
  plans_.clear();
}

}  // namespace gpud::core::server
