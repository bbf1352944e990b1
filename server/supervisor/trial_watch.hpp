#pragma once

#include <set>
#include <utility>

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// Follows the trials of one child after another, to learn which of them end it.
class TrialWatch {
 public:
  /// As a `trying` notice names it.
  void note(std::string trial) { current_ = std::move(trial); }
  bool is_trying() const { return !current_.empty(); }

  /// For a child that died in a trial. One death may be chance; after a second, the next child goes
  /// on without that trial.
  void blame(Assignment& next) {
    if (!suspects_.insert(current_).second) next.fatal_trials.push_back(current_);
    current_.clear();
  }

  /// Gives every trial a fresh chance.
  void forgive(Assignment& next) {
    suspects_.clear();
    next.fatal_trials.clear();
  }

 private:
  std::string current_;
  std::set<std::string> suspects_;
};

}  // namespace gpud::core::server
