#pragma once

// What a comparison of one program found.

#include "programs/outputs.hpp"
#include "reports/split.hpp"
#include "targets.hpp"

namespace gpuctl {

/// Of a few rounds, in seconds.
struct Typical {
  Typical() = default;
  explicit Typical(std::vector<double> seconds);

  double median = 0;
  double spread = 0;  // between the quartiles
};

/// The program on one device, or by itself.
struct Attempt {
  bool is_measured() const { return status == "measured"; }
  std::string label() const { return target ? target->label : "locally"; }

  std::optional<Target> target;
  std::string status;  // "measured", "failed", "stopped" or "unused"
  std::string reason;

  // The rest is only for one that was measured.
  size_t rounds = 0;
  Typical whole, device, link, client;
  gpud::reports::LinkUse link_use;
  std::map<std::string, double> op_seconds;  // by the device's clock, in a run of its own
  std::string stayed;                        // on the client
  bool is_cut = false;                       // a journal of it was full
  Outputs outputs;
  size_t rank = 0;  // from 1; those that are level share theirs
};

struct ProgramComparison {
  /// Orders the attempts, best first, and gives the measured ones their ranks.
  void rank();

  /// The attempt that the others' outputs are held against, or null if none was measured.
  const Attempt* baseline() const;

  /// In a few sentences.
  std::string answer() const;

  std::vector<std::string> command;
  std::vector<Attempt> attempts;
};

}  // namespace gpuctl
