#pragma once

// Where a program's time went.

#include "reports/costs.hpp"
#include "reports/split.hpp"
#include "reports/text.hpp"

namespace gpud::reports {

/// Gives a session on a journal's device, in which its link and its peaks are measured.
using Connect = std::function<Session(const std::string& device, const std::string& server)>;

/// It gives 0 for a device that cannot be had, of which the report says more.
Journal::RoundTripTo round_trips_by(const Connect& connect);

/// It points into the observation.
class ProfileReport {
 public:
  /// `subject` starts a sentence. `stayed` is what the client computed by itself, if that is known.
  ProfileReport(const Observation& observation, const Connect& connect, std::string subject,
                std::string stayed = "");

  std::string text() const;
  Json json() const;

 private:
  struct OnDevice {
    std::string label;
    Peaks peaks;
    std::string trouble;  // in measuring those
    std::vector<OpCost> costs;
    double omitted_seconds = 0;
    double seconds = 0;  // with those
  };

  struct Waits {
    std::string kind;
    uint64_t count = 0;
    double seconds = 0;
  };

  std::string answer() const;
  static Table table_of(const OnDevice& device);

  const Observation& observation_;
  std::string subject_, stayed_;
  std::vector<OnDevice> devices_;
  std::vector<Waits> waits_;  // the longest first
};

/// In Chrome's trace format, with the client, the link and each session's device on one timeline.
std::string trace_of(const Observation& observation);

}  // namespace gpud::reports
