#include "server/runtime/failures.hpp"

#include "base/overloaded.hpp"
#include "server/runtime/work.hpp"

namespace gpud::core::server {
namespace {

constexpr size_t max_unreported = 256;

/// It bounds the host's memory for what is written down, to some tens of MiB.
constexpr size_t max_pending_words = size_t{1} << 22;
constexpr size_t words_per_entry = 64;
constexpr size_t words_per_weight = 32;

template <class Index>
std::optional<Error> first_bad_index(const std::byte* at, int64_t count, int64_t extent) {
  for (; count > 0; --count, at += sizeof(Index)) {
    const auto index = load_unaligned<Index>(at);
    if (std::cmp_less(index, -extent) || std::cmp_greater_equal(index, extent))
      return Error(ErrorKind::invalid,
                   text("index ", index, " is out of range for an axis of ", extent));
  }
  return std::nullopt;
}

}  // namespace

Failure failure_of(std::string_view name, uint64_t command, const Error& error) {
  return std::make_shared<const Error>(error.kind(),
                                       text(name, " (command ", command, "): ", error.what()));
}

void Failures::add_unreported(uint64_t command, const Failure& failure) {
  unreported_.emplace(command, failure);
  if (unreported_.size() > max_unreported) unreported_.erase(std::prev(unreported_.end()));
}

void Failures::note_reported(const Failure& failure) {
  std::erase_if(unreported_, [&](const auto& entry) { return entry.second == failure; });
}

void Failures::mark(BufferId buffer, const View& view, const Failure& failure) {
  note({buffer, view, failure});
}

void Failures::repair(BufferId buffer, const View& view) {
  if (is_behind() || !damage_.empty()) note({buffer, view, nullptr});
}

void Failures::forget(BufferId buffer) {
  if (is_behind() || !damage_.empty()) note({buffer, std::nullopt, nullptr});
}

bool Failures::is_affected_by(const Plan& plan, std::span<const BufferId> buffers) const {
  return plan.reports_size > 0 || is_behind() || has_damage_in(buffers);
}

void Failures::add(Outcome outcome) {
  const Plan& plan = *outcome.plan;
  if (plan.reports_size == 0 && !is_behind()) {
    trace(outcome);
    return;
  }
  pending_words_ +=
      words_per_entry + outcome.numbers.size() + outcome.buffers.size() + outcome.commands.size();
  if (pending_plans_.insert(&plan).second) pending_words_ += plan.weight() * words_per_weight;
  pending_.emplace_back(std::move(outcome));
}

bool Failures::is_far_behind() const {
  return pending_words_ > max_pending_words || reports_.is_crowded();
}

void Failures::catch_up() {
  if (!is_behind()) return;
  reports_.fetch();
  for (; !pending_.empty(); pending_.pop_front()) {
    std::visit(Overloaded{[&](const Change& change) { apply(change); },
                          [&](const Outcome& outcome) { trace(outcome); }},
               pending_.front());
  }
  pending_plans_.clear();
  pending_words_ = 0;
  reports_.clear(has_reservation);
}

Failure Failures::find(BufferId buffer, const View& view) {
  catch_up();
  const auto found = damage_.find(buffer);
  return found != damage_.end() ? found->second.find(view) : nullptr;
}

Failure Failures::take_unreported() {
  catch_up();
  return unreported_.empty() ? nullptr : std::exchange(unreported_, {}).begin()->second;
}

void Failures::clear() {
  damage_.clear();
  pending_.clear();
  reports_.clear(false);
}

void Failures::note(Change change) {
  if (!is_behind()) {
    apply(change);
    return;
  }
  pending_words_ += words_per_entry;
  pending_.emplace_back(std::move(change));
}

void Failures::apply(const Change& change) {
  if (change.view && change.failure) {
    damage_[change.buffer].mark(*change.view, change.failure);
    return;
  }
  const auto found = damage_.find(change.buffer);
  if (found == damage_.end()) return;
  if (change.view) found->second.repair(*change.view);
  if (!change.view || found->second.empty()) damage_.erase(found);
}

void Failures::trace(const Outcome& outcome) {
  const Plan& plan = *outcome.plan;
  const bool is_spreading = !outcome.failed.empty() || has_damage_in(outcome.buffers);
  if (!is_spreading && plan.reports_size == 0) return;
  Worksheet::Answers answers;
  plan.worksheet->work_through(outcome.numbers, answers);
  if (!is_spreading && !has_bad_index(outcome, answers)) return;

  std::unordered_map<StorageId, Damage> of_temporaries;
  const auto damage_of = [&](const Plan::Tensor& tensor) -> Damage& {
    const uint32_t area = plan.homes[tensor.storage].area;
    return area < plan.given.size() ? damage_[outcome.buffers[area]]
                                    : of_temporaries[tensor.storage];
  };
  const auto view_of = [&](const Plan::Tensor& tensor) {
    return answers.of(plan.layouts[tensor.layout]);
  };
  for (CallId call = 0; call < plan.effects.size(); ++call) {
    const Plan::Effect& effect = plan.effects[call];
    Failure failure;
    for (const Plan::Tensor& input : effect.inputs) {
      if (!failure) failure = damage_of(input).find(view_of(input));
    }
    if (!failure && outcome.failed.contains(call)) failure = outcome.failed.at(call);
    if (const auto error = failure ? std::nullopt : check_indices(outcome, effect, answers)) {
      const uint64_t command = command_of(outcome.commands, call);
      add_unreported(command, failure = failure_of(info(effect.op).name, command, *error));
    }
    if (failure) {
      damage_of(effect.output).mark(view_of(effect.output), failure);
      for (const Plan::Tensor& input : effect.inputs) {
        if (input.is_output) damage_of(input).mark(view_of(input), failure);
      }
    } else {
      damage_of(effect.output).repair(view_of(effect.output));
    }
  }
  for (const BufferId buffer : outcome.buffers) {
    if (damage_[buffer].empty()) damage_.erase(buffer);
  }
}

bool Failures::has_damage_in(std::span<const BufferId> buffers) const {
  return !damage_.empty() &&
         std::ranges::any_of(buffers, [&](BufferId buffer) { return damage_.contains(buffer); });
}

bool Failures::has_bad_index(const Outcome& outcome, const Worksheet::Answers& answers) const {
  return std::ranges::any_of(outcome.plan->checked_calls, [&](CallId call) {
    return check_indices(outcome, outcome.plan->effects[call], answers).has_value();
  });
}

std::optional<Error> Failures::check_indices(const Outcome& outcome, const Plan::Effect& effect,
                                             const Worksheet::Answers& answers) const {
  if (!effect.check) return std::nullopt;
  const auto& [indices, extent_term] = *effect.check;
  if (outcome.unwritten.contains(indices.storage)) return std::nullopt;
  const Plan& plan = *outcome.plan;
  const View view = answers.of(plan.layouts[indices.layout]);
  const int64_t extent = answers.of(extent_term);
  const std::byte* at = reports_.bytes_at(outcome.reports) + plan.homes[indices.storage].offset;
  const auto find = view.dtype == DType::i32   ? first_bad_index<int32_t>
                    : view.dtype == DType::u32 ? first_bad_index<uint32_t>
                    : view.dtype == DType::i64 ? first_bad_index<int64_t>
                                               : first_bad_index<uint64_t>;
  return find(at, element_count(view.shape), extent);
}

}  // namespace gpud::core::server
