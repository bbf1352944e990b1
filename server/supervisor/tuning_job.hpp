#pragma once

#include "server/supervisor/children.hpp"

namespace gpud::core::server {

/// Finds one device's kernels: with a scout at once, and then with tuners, until one finishes or
/// they have run for the time limit. A child that dies in a trial is replaced.
class TuningJob {
 public:
  using TellWorker = std::function<void(const Notice&)>;

  /// `tell_worker` gets the `tuned` notices, `scouting_ended`, and `tuning_ended` last. `on_idle`
  /// follows each time that it is left with no child, and must not destroy it.
  TuningJob(Children& children, Assignment device, const Hardware& card, TellWorker tell_worker,
            Callback on_idle);

  const std::string& device_id() const { return assignment_.id; }
  bool is_running() const { return child_.has_value(); }
  bool is_done() const { return is_done_; }

  /// Whether a tuner would have the card to itself.
  bool may_resume() const;
  void resume();

  /// Takes a worker's `kernel_wanted`.
  void hurry(const Notice& wanted);

  /// Ends the child for a while, so that clients can have its memory.
  void give_up_memory();

 private:
  using Clock = std::chrono::steady_clock;

  void start_child();
  void hear(const Notice& notice);
  void expect_notice();
  void handle_failure(const std::string& how);

  /// A tuner that `is_finished` has no successor.
  void end_child(bool is_finished);

  Children& children_;
  Assignment assignment_;
  CardUse card_use_;
  TellWorker tell_worker_;
  Callback on_idle_;
  bool is_done_ = false;
  Seconds time_left_;
  Clock::time_point resumed_;
  Clock::time_point not_before_;

  std::optional<Child> child_;
  std::string trial_;  // what it is trying, if anything
  std::string last_words_;
  bool gave_way_ = false;
  Timer time_limit_;
  Timer silence_limit_;
};

}  // namespace gpud::core::server
