#pragma once

#include "backends/interface/device.hpp"
#include "server/state/device_record.hpp"

namespace gpud::core::server {

/// Such as "large f16 matmul".
std::string name_of(Workload workload);

/// Whether it may be taken to beat the default before it has been timed.
inline bool is_known_good(const Candidate& kernel) {
  return kernel.uses_matrix_units;
}

/// What tuning has learnt of one device, with one driver and one release of gpud.
class TuningRecord {
 public:
  /// Kernels go by their names.
  struct Findings {
    std::map<std::string, double> gflops;
    std::map<std::string, std::string> rejected;  // and why
    std::string scouted;  // checked but not timed; it serves until one is chosen
    std::string chosen;   // empty until the workload is done
  };

  /// What was saved for the device. It starts empty if that is absent, damaged or out of date.
  TuningRecord(const std::filesystem::path& state_dir, const DeviceInfo& device);

  Findings& findings(Workload workload) { return findings_[name_of(workload)]; }

  /// The workloads that have candidates and no choice yet.
  std::vector<Workload> unfinished(const Device& device);

  /// Those of them that have a known good candidate, and that no scout has been through.
  std::vector<Workload> unscouted(const Device& device);

  /// What was chosen, or else scouted. That may be the default. Nothing if neither is done.
  std::optional<Candidate> choice(const Device& device, Workload workload);

  /// Those that beat the default.
  Tuning choices(const Device& device);

  std::string dump() const;

  /// Takes what dump() gave.
  void read(const std::string& dumped);

  /// Only logs a failure.
  void save();

 private:
  void take(const nlohmann::json& fields);

  DeviceRecord file_;
  std::map<std::string, Findings> findings_;
};

/// For people.
std::string describe(const Tuning& tuning);

}  // namespace gpud::core::server
