#pragma once

#include <set>

#include "server/supervisor/children.hpp"
#include "server/supervisor/trial_watch.hpp"

namespace gpud::core::server {

/// Runs checkers for one GPU until every op has been checked, and passes on what they find. It
/// keeps the findings too, for a new worker that could not read them from the state folder.
class BackgroundCheck {
 public:
  /// The backends that have a checker running. Each has one at a time, to spare the host.
  using BusyBackends = std::set<std::string>;

  BackgroundCheck(Children& children, BusyBackends& busy, Assignment device, Callback on_report);

  /// Begins after the checks that a worker says are done. Only the first call counts.
  void begin(uint64_t checks_done, DTypeSet offered);

  /// Sends a worker what follows the checks that it has been `told` of, and counts on. False if a
  /// fault is left for the next call.
  bool tell(const Child& worker, uint64_t& told) const;

  /// Ends the checker for a while, so that clients can have its memory.
  void give_way();

  void stop();

  /// Empty unless there are checks to come.
  std::vector<Advice> advice() const;

 private:
  bool is_finished() const;
  void start_after(Seconds delay);
  void start();
  void hear(const Notice& notice);
  void expect_notice();
  void handle_end(const std::string& how);
  void end_checker();

  Children& children_;
  BusyBackends& busy_;
  Assignment assignment_;
  Callback on_report_;
  bool has_begun_ = false;
  std::vector<CheckReport> faults_;

  std::optional<Child> checker_;
  TrialWatch trials_;
  std::string last_words_;
  Seconds retry_delay_{10};
  Timer timer_;  // the checker's deadline, or the time of the next start
};

}  // namespace gpud::core::server
