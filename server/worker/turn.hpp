#pragma once

namespace gpud::core::server {

/// A session's share of the device, counted in estimated seconds and never by the clock.
class Turn {
 public:
  static constexpr double full_seconds = 2e-3;
  static constexpr double quick_seconds = 200e-6;

  /// For the network thread: only what is cheaper than handing it to another thread.
  static Turn quick() { return {quick_seconds, false}; }

  /// Enough small work to keep the device busy; the last piece may be of any size.
  static Turn full() { return {full_seconds, true}; }

  bool has_time() const { return seconds_left_ > 0; }

  /// Counts work on the host.
  void spend(double seconds) { seconds_left_ -= seconds; }

  /// Counts work on the device, if it fits this turn.
  bool admit(double seconds) {
    if (seconds > seconds_left_ && !(takes_any_size_ && has_time())) return false;
    seconds_left_ -= seconds;
    left_work_queued_ = true;
    return true;
  }

  void note_device_is_idle() { left_work_queued_ = false; }
  bool left_work_queued() const { return left_work_queued_; }

 private:
  Turn(double seconds, bool takes_any_size)
      : seconds_left_(seconds), takes_any_size_(takes_any_size) {}

  double seconds_left_;
  bool takes_any_size_;
  bool left_work_queued_ = false;
};

}  // namespace gpud::core::server
