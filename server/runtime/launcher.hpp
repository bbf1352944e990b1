#pragma once

#include "server/runtime/foresight.hpp"
#include "server/runtime/kernel_wait.hpp"
#include "server/runtime/recordings.hpp"
#include "server/runtime/slices.hpp"
#include "server/runtime/turn.hpp"

namespace gpud::core::server {

/// Hands a session's tasks to the device, as far as each turn allows.
class Launcher {
 public:
  /// What a session may want to know. A `launch` is a position among the plan's.
  struct Watcher {
    virtual ~Watcher() = default;

    /// It is about to go to the device, perhaps with those after it.
    virtual void on_launching(size_t launch) = 0;

    /// Whether to time each launch, and call on_timed(). `bound` may be one slice of it, and
    /// zeroing belongs to none.
    virtual bool is_profiling() const = 0;
    virtual void on_timed(std::optional<size_t> launch, const BoundTask& bound, double seconds,
                          bool is_recorded) = 0;
  };

  /// Positions among the plan's launches.
  struct Range {
    size_t first, end;
  };

  Launcher(Device& device, const Limits& limits, Watcher& watcher)
      : device_(device), watcher_(watcher), slices_(limits), recordings_(device) {}

  /// `zeroing` runs first. The plan may be null, and must stay as it is until this is done.
  /// One that `will_repeat` is recorded while the device is busy with its first run.
  void start(std::vector<BoundTask>& zeroing, BoundPlan* plan, bool will_repeat);

  /// If it throws, call skip_failed() or skip_rest() next.
  Progress advance(Turn& turn);

  bool is_zeroing() const { return is_zeroing_; }

  /// These give the launches that did not run, or not wholly. Nothing runs after a failed zeroing.
  Range skip_failed();
  Range skip_rest();

  void forget_recordings() { recordings_.clear(); }
  uint64_t recordings_made() const { return recordings_.made(); }

  KernelWait kernel_wait;
  Foresight foresight;
  bool is_timing = false;

  // Since it was made. The seconds count only while it is timing.
  uint64_t launches = 0;
  double device_seconds = 0;
  double compile_seconds = 0;

 private:
  Progress run_slices(Turn& turn);

  /// Nothing if it is to be run launch by launch.
  std::optional<Progress> run_recorded(Leg& leg, Turn& turn);
  void record_for_next_run(Leg& leg);
  Progress launch(const BoundTask& bound, double seconds, Turn& turn);
  void move_to(size_t launch);

  Device& device_;
  Watcher& watcher_;
  Slices slices_;
  Recordings recordings_;

  BoundPlan* plan_ = nullptr;
  bool will_repeat_ = false;
  bool is_zeroing_ = false;
  size_t leg_ = 0;
  size_t next_ = 0;            // the launch
  size_t end_of_attempt_ = 0;  // of the launches that are being queued together
  bool has_begun_leg_ = false;
};

}  // namespace gpud::core::server
