#pragma once

#include "reports/journal.hpp"

namespace gpud::reports {

/// What a program's time went on, in seconds. A moment counts once, however many sessions wait.
struct Split {
  double device = 0;  // it waited, and the daemon was at work for it or never answered
  double link = 0;    // it waited for anything else: its bytes and their answers were on their way
  double client = 0;  // it did not wait
};

/// A stretch of a program's run, with the journals of its sessions.
struct Observation {
  /// The whole, unless a journal was full before its end.
  Span followed() const;

  /// Of that.
  Split split() const;
  LinkUse link() const;

  /// Those parts of the waits, in order and apart.
  std::vector<Span> waits_for_device() const;
  std::vector<Span> waits_for_link() const;

  Span whole;
  std::vector<Journal> journals;
};

/// As "62% on the device, 3% on the link and 35% in the client".
std::string describe(const Split& split);

}  // namespace gpud::reports
