#include "kernels/assembly/siblings.hpp"

namespace gpud::core::kernels {
namespace {

/// What one member's slots become.
struct Slots {
  std::vector<std::optional<uint8_t>> operands, constants;

  explicit Slots(const Task& member)
      : operands(member.operands.size()), constants(member.constants.size()) {}

  /// Null for a step that has no slot.
  std::optional<uint8_t>* of(const Step& step) {
    if (step.kind == Step::Kind::result || step.kind == Step::Kind::apply) return nullptr;
    return &(step.kind == Step::Kind::constant ? constants : operands).at(step.slot);
  }

  Formula renumbered(Formula formula) {
    for (Step& step : formula) {
      if (const auto* slot = of(step)) step.slot = slot->value();
    }
    return formula;
  }
};

class Joiner {
 public:
  explicit Joiner(const Task& task) : members_(members_of(task)) {
    for (const Task* member : members_) slots_.emplace_back(*member);
  }

  JoinedTasks join(std::vector<Part>& parts) && {
    for (size_t i = 0, memory = 0; i < members_.size();
         memory += members_[i++]->stored_operands()) {
      add_stored_operands(i, memory);
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      add_counters_and_constants(i);
      parts[i].matrix = slots_[i].operands[1].value();
      if (const size_t choice = members_[i]->choice_slot; choice != 0)
        parts[i].choice = slots_[i].operands[choice].value();
      parts[i].after = slots_[i].renumbered(members_[i]->after);
    }
    joined_.task.counters = joined_.task.operands.size() - joined_.memory.size();
    joined_.task.before = slots_[0].renumbered(members_[0]->before);
    return std::move(joined_);
  }

 private:
  template <class Item>
  static uint8_t append(std::vector<Item>& items, const Item& item) {
    items.push_back(item);
    return static_cast<uint8_t>(items.size() - 1);
  }

  /// Gives a member the slots that the first has for the vector, as far as those are settled.
  void share_vector(size_t i) {
    const Formula& before = members_[i]->before;
    if (before.empty()) slots_[i].operands[vector_slot] = slots_[0].operands[vector_slot];
    for (size_t n = 0; n < before.size(); ++n) {
      if (auto* slot = slots_[i].of(before[n])) *slot = *slots_[0].of(members_[0]->before.at(n));
    }
  }

  void add_stored_operands(size_t i, size_t first_memory) {
    share_vector(i);
    for (size_t slot = 0; slot < members_[i]->stored_operands(); ++slot) {
      if (slots_[i].operands[slot]) continue;
      slots_[i].operands[slot] = append(joined_.task.operands, members_[i]->operands[slot]);
      joined_.memory.push_back(first_memory + slot);
    }
  }

  void add_counters_and_constants(size_t i) {
    const Task& member = *members_[i];
    share_vector(i);
    for (size_t slot = member.stored_operands(); slot < member.operands.size(); ++slot) {
      std::optional<uint8_t>& joined = slots_[i].operands[slot];
      if (!joined) joined = append(joined_.task.operands, member.operands[slot]);
    }
    for (size_t slot = 0; slot < member.constants.size(); ++slot) {
      std::optional<uint8_t>& joined = slots_[i].constants[slot];
      if (!joined) joined = append(joined_.task.constants, member.constants[slot]);
    }
  }

  std::vector<const Task*> members_;
  std::vector<Slots> slots_;
  JoinedTasks joined_;
};

}  // namespace

JoinedTasks join_siblings(const Task& task, std::vector<Part>& parts) {
  return Joiner(task).join(parts);
}

}  // namespace gpud::core::kernels
