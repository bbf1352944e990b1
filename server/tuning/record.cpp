#include "server/tuning/record.hpp"

#include <nlohmann/json.hpp>

#include <fstream>

#include "server/log.hpp"
#include "server/state_files.hpp"

namespace gpud::core::server {
namespace {

constexpr int tuning_format = 1;

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuningRecord::Findings, gflops, rejected, chosen)

std::string name_of(Workload workload) {
  if (workload.kind == Workload::Kind::attention) return text(workload.dtype, " attention");
  return text(workload.kind == Workload::Kind::large_matmul ? "large " : "small ", workload.dtype,
              " matmul");
}

TuningRecord::TuningRecord(const std::filesystem::path& state_dir, const DeviceInfo& device)
    : file_(state_dir / "tuning" / (file_name_of(device) + ".json")),
      subject_(text(device.name, ", ", device.driver, ", gpud " GPUD_VERSION)) {
  const std::ifstream file(file_);
  if (!file) return;
  try {
    read(text(file.rdbuf()));
  } catch (const std::exception& exception) {
    findings_.clear();
    log(LogLevel::warning, "tuning afresh, since ", file_, " cannot be used: ", exception.what());
  }
}

std::vector<Workload> TuningRecord::unfinished(const Device& device) {
  std::vector<Workload> left;
  for (const Workload workload : workloads) {
    if (!device.candidates(workload).empty() && findings(workload).chosen.empty())
      left.push_back(workload);
  }
  return left;
}

Tuning TuningRecord::choices(const Device& device) {
  Tuning tuning;
  for (const Workload workload : workloads) {
    for (const Candidate& candidate : device.candidates(workload)) {
      if (candidate.name == findings(workload).chosen) tuning[workload] = candidate;
    }
  }
  return tuning;
}

std::string TuningRecord::dump() const {
  const nlohmann::json stored{
      {"version", tuning_format}, {"device", subject_}, {"workloads", findings_}};
  return stored.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

void TuningRecord::read(const std::string& dumped) {
  const auto stored = nlohmann::json::parse(dumped);
  if (stored.at("version") == tuning_format && stored.at("device") == subject_)
    stored.at("workloads").get_to(findings_);
}

void TuningRecord::save() {
  try {
    if (may_save_) replace_file(file_, dump());
  } catch (const std::exception& exception) {
    may_save_ = false;
    log(LogLevel::warning, "the device will be tuned again after a restart: ", exception.what());
  }
}

std::string describe(const Tuning& tuning) {
  std::string all;
  for (const auto& [workload, kernel] : tuning)
    all += text(all.empty() ? "" : "; ", name_of(workload), ": ", kernel.name);
  return all;
}

}  // namespace gpud::core::server
