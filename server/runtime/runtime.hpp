#pragma once

#include "server/lowering/undecided.hpp"
#include "server/runtime/arenas.hpp"
#include "server/runtime/buffers.hpp"
#include "server/runtime/failures.hpp"
#include "server/runtime/launcher.hpp"
#include "server/runtime/plan_cache.hpp"
#include "server/runtime/work.hpp"

namespace gpud::core::server {

/// Runs a session's work: finds or makes its plan, takes its memory, binds it and launches it.
class Runtime : Launcher::Watcher {
 public:
  struct Events {
    /// The op is about to go to the device.
    std::function<void(const OpInfo&)> on_launching;
    std::function<void(const Error&)> on_failure;
    /// While it is set, each launch is timed.
    std::function<void(ProfiledLaunch)> on_profiled;
  };

  /// The info must outlive it. If that or the limits change, call forget_plans().
  Runtime(Device& device, const DeviceInfo& info, MemoryPool& pool, const Limits& given_limits,
          Buffers& buffers);

  /// Does all that can be refused, including the work's allocations: if it throws, nothing has
  /// changed. False if the turn has no room for planning. A `reserver` keeps the memory.
  bool prepare(const Work& work, Turn& turn, std::optional<ProgramId> reserver = std::nullopt);

  /// Estimated, of the work that was just prepared.
  double prepared_seconds() const { return bound_->seconds(); }

  /// For work that was just prepared. It must outlive the run.
  void start(const Work& work);
  /// Instead of that.
  void abandon();

  /// Starts a run that only defines a buffer's leading bytes. If that fails, advance() throws.
  void start_zeroing(const Buffer& buffer, uint64_t end);

  /// A launch that fails spoils its results, and the rest go on.
  Progress advance(Turn& turn);

  /// Ends the run. What it has not written reports the failure.
  void stop(const Failure& failure);

  void forget_program(ProgramId program);
  void forget_plans();

  /// Gives back all memory.
  void clear();

  size_t cached_plans() const { return plans_.size(); }
  uint64_t plans_built() const { return plans_built_; }

  Limits limits;
  Undecided undecided;  // prepare() throws KernelUndecided for work that needs one
  bool fuses = true;
  Events events;

 private:
  Reports reports_;

 public:
  Failures failures{reports_};
  Launcher launcher;

 private:
  std::shared_ptr<BoundPlan> build(const Work& work, bool is_frugal);
  void take_memory(const Work& work, std::optional<ProgramId> reserver);
  Area take_tables();
  void note_failed(Launcher::Range launches, const Failure& failure);
  void finish();

  void on_launching(size_t launch) override;
  bool is_profiling() const override { return events.on_profiled != nullptr; }
  void on_timed(std::optional<size_t> launch, const BoundTask& bound, double seconds,
                bool is_recorded) override;

  Device& device_;
  const DeviceInfo& info_;
  MemoryPool& pool_;
  Buffers& buffers_;
  Arenas arenas_;
  PlanCache plans_;
  uint64_t plans_built_ = 0;

  // Of the run that is prepared, or in progress.
  const Work* work_ = nullptr;
  std::shared_ptr<BoundPlan> bound_;
  std::vector<Buffer*> given_;
  Arenas::Blocks blocks_;
  std::vector<Area> areas_;
  std::vector<BoundTask> zeroing_;
  bool is_zeroed_ = true;
  Outcome outcome_;
  Words key_;
};

}  // namespace gpud::core::server
