#pragma once

#include <cstdint>
#include <utility>

namespace gpud::core::server {

/// How far something got in a turn. What is blocked waits for its client, or for a kernel.
enum class Progress : uint8_t { done, out_of_time, blocked };

/// A session's share of the device, counted in estimated seconds and never by the clock.
class Turn {
 public:
  static constexpr double shared_seconds = 500e-6;
  static constexpr double lone_seconds = 8e-3;
  static constexpr double quick_seconds = 200e-6;
  static constexpr double short_plan_seconds = 5e-3;

  /// For the network thread: only what is cheaper than handing it to another thread.
  static Turn quick(bool is_alone) { return {quick_seconds, Kind::quick, is_alone}; }

  /// Enough small work to keep the device busy; the last piece may be of any size. A session that
  /// has the worker to itself gets more, since a fast card runs dry between short turns.
  static Turn full(bool is_alone = false) {
    return {is_alone ? lone_seconds : shared_seconds, is_alone ? Kind::lone : Kind::shared, false};
  }

  bool is_quick() const { return kind_ == Kind::quick; }
  bool is_shared() const { return kind_ == Kind::shared; }
  bool has_time() const { return seconds_left_ > 0; }

  /// Counts work on the host.
  void spend(double seconds) { seconds_left_ -= seconds; }

  /// A session that has the worker to itself may run one short plan in a quick turn. That keeps
  /// nobody waiting, and saves waking two threads.
  void make_room_for_plan(double seconds) {
    if (std::exchange(has_plan_room_, false) && seconds <= short_plan_seconds)
      seconds_left_ += seconds;
  }

  bool has_room_for(double seconds) const {
    return seconds <= seconds_left_ || (!is_quick() && has_time());
  }

  /// Counts work on the device, if it fits this turn.
  bool admit(double seconds) {
    if (!has_room_for(seconds)) return false;
    seconds_left_ -= seconds;
    left_work_queued_ = true;
    return true;
  }

  void note_device_is_idle() { left_work_queued_ = false; }
  bool left_work_queued() const { return left_work_queued_; }

 private:
  enum class Kind : uint8_t { quick, shared, lone };

  Turn(double seconds, Kind kind, bool has_plan_room)
      : seconds_left_(seconds), kind_(kind), has_plan_room_(has_plan_room) {}

  double seconds_left_;
  Kind kind_;
  bool has_plan_room_;
  bool left_work_queued_ = false;
};

}  // namespace gpud::core::server
