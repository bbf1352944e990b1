#pragma once

// What a comparison of users' kernels found. Times are in seconds, by the device's clock.

#include <algorithm>

#include "compare/comparison.hpp"
#include "terminal.hpp"

namespace gpuctl::kernels {

struct GroupTiming {
  gpud::Shape group;
  gpud_timing timing{};
  std::string fault;  // why it does not count, or ""
};

/// One file on one device.
struct Entry {
  bool is_measured() const { return status == "measured"; }
  std::string label() const { return file + (target ? " on " + target->label : ""); }

  // These are for one that was measured.
  const GroupTiming& best() const { return groups.at(best_group); }
  double seconds() const { return best().timing.median; }
  double byte_share() const { return peak_bytes > 0 ? bytes / seconds() / peak_bytes : 0; }
  double flop_share() const { return peak_flops > 0 ? operations / seconds() / peak_flops : 0; }
  double launch_share() const { return launch_seconds / seconds(); }

  /// If so, no peak explains the time.
  bool is_far_from_peaks() const {
    return std::max({byte_share(), flop_share(), launch_share()}) < 0.2;
  }

  /// "arithmetic", "memory", "launch" or "unknown".
  std::string bound() const {
    if (peak_bytes == 0 || (operations == 0 && is_far_from_peaks())) return "unknown";
    return gpud::reports::bound_of(flop_share(), byte_share(), launch_share());
  }

  std::string file;
  std::optional<Target> target;  // nothing if no device takes its language
  std::string status;            // "measured", "differs", "skipped" or "failed"
  std::string reason;

  std::vector<GroupTiming> groups;  // the first is the one that it would get unasked
  size_t best_group = 0;
  bool has_skipped_groups = false;  // that do not divide the grid
  bool ran_out_of_time = false;
  bool is_blank = false;  // its results are all zeros

  double bytes = 0, operations = 0;
  gpud::DType arithmetic = gpud::DType::f32;
  double peak_bytes = 0, peak_flops = 0, launch_seconds = 0;
};

struct KernelComparison {
  /// Those that were measured come first, the fastest first.
  std::vector<Entry> entries;
};

std::string text_report(const KernelComparison& comparison, bool shows_details);
Json json_report(const KernelComparison& comparison);
std::string html_report(const KernelComparison& comparison);

}  // namespace gpuctl::kernels
