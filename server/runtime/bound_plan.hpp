#pragma once

#include "backends/interface/device.hpp"
#include "server/graph/plan.hpp"
#include "server/runtime/memory_pool.hpp"

namespace gpud::core::server {

/// Where one of a plan's areas is, for one run.
struct Area {
  Area() = default;
  explicit Area(const Block& block, uint64_t skipped = 0)
      : memory(block.memory), serial(block.memory->serial), offset(block.offset + skipped) {}

  bool operator==(const Area&) const = default;

  Memory* memory = nullptr;
  uint64_t serial = 0;
  uint64_t offset = 0;
};

/// Neighbouring launches that take about 2 ms, and so can be recorded as one; or else a single
/// one that has to be cut into slices.
struct Leg {
  size_t first = 0, count = 0;
  double seconds = 0;  // estimated; 0 if it has to be cut
  uint64_t stamp = 0;  // the latest of its launches'

  // For Recordings.
  std::vector<uint64_t> recordings;  // the one used last comes first
  uint64_t misses = 0;               // runs in a row that found none
};

/// A plan, and its tasks for the numbers and memory that it was last given. Binding it again redoes
/// only the tasks that change.
class BoundPlan {
 public:
  explicit BoundPlan(Plan plan);

  const std::shared_ptr<const Plan>& plan() const { return plan_; }

  /// False, with nothing changed, if the plan is not right for them.
  bool take_numbers(const Words& numbers);
  uint64_t value_of(Term term) const { return answers_.of(term); }

  /// Brings the tasks and legs up to date with the numbers, and with these.
  void take_areas(std::span<const Area> areas, const Limits& limits);

  std::span<const BoundTask> tasks() const { return tasks_; }
  double seconds_of(size_t launch) const { return seconds_[launch]; }

  /// Estimated, of all of them; infinite if any has to be cut.
  double seconds() const;

  /// It goes up whenever the launch's task changes.
  uint64_t stamp_of(size_t launch) const { return stamps_[launch]; }

  std::vector<Leg> legs;

  /// The plan's tables on the device, until the pool needs the room.
  std::shared_ptr<MemoryPool::Spare> tables;

 private:
  bool has_changed(size_t launch) const;
  void bind(size_t launch);
  bool update_legs();
  void divide_into_legs();

  std::shared_ptr<const Plan> plan_;
  std::vector<BoundTask> tasks_;
  std::vector<double> seconds_;
  std::vector<uint64_t> stamps_;
  uint64_t stamp_ = 0;

  std::optional<Words> numbers_;
  Worksheet::Answers answers_, tried_;
  std::vector<View> views_;  // by layout
  std::vector<Area> areas_;

  bool is_up_to_date_ = false;  // not if take_areas() has thrown

  // Since the tasks were last brought up to date.
  bool has_new_numbers_ = false;
  std::vector<bool> is_new_view_, is_new_area_;
};

}  // namespace gpud::core::server
