#include "server/state/tuning_record.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gpud::core::server {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuningRecord::Findings, gflops, rejected, scouted, chosen)

std::string name_of(Workload workload) {
  using enum Workload::Kind;
  if (workload.is_matmul())
    return text(workload.kind == large_matmul ? "large " : "small ", workload.dtype, " matmul");
  if (workload.kind == convolution) return text(workload.dtype, " convolution");
  return workload.kind == attention ? text(workload.dtype, " attention") : "quantized matmul";
}

TuningRecord::TuningRecord(const std::filesystem::path& state_dir, const DeviceInfo& device)
    : file_(state_dir / "tuning", device) {
  file_.load([this](const nlohmann::json& fields) { take(fields); });
}

void TuningRecord::take(const nlohmann::json& fields) {
  findings_ = fields.at("workloads").get<decltype(findings_)>();
}

std::vector<Workload> TuningRecord::unfinished(const Device& device) {
  std::vector<Workload> left;
  for (const Workload workload : workloads) {
    if (!device.candidates(workload).empty() && findings(workload).chosen.empty())
      left.push_back(workload);
  }
  return left;
}

std::vector<Workload> TuningRecord::unscouted(const Device& device) {
  std::vector<Workload> left = unfinished(device);
  std::erase_if(left, [&](Workload workload) {
    return !findings(workload).scouted.empty() ||
           std::ranges::none_of(device.candidates(workload), is_known_good);
  });
  return left;
}

std::optional<Candidate> TuningRecord::choice(const Device& device, Workload workload) {
  const Findings& found = findings(workload);
  const std::string& name = found.chosen.empty() ? found.scouted : found.chosen;
  if (name.empty()) return std::nullopt;
  for (const Candidate& candidate : device.candidates(workload)) {
    if (candidate.name == name && !found.rejected.contains(name)) return candidate;
  }
  return Candidate{};
}

Tuning TuningRecord::choices(const Device& device) {
  Tuning tuning;
  for (const Workload workload : workloads) {
    const std::optional<Candidate> kernel = choice(device, workload);
    if (kernel && kernel->number != 0) tuning[workload] = *kernel;
  }
  return tuning;
}

std::string TuningRecord::dump() const {
  return file_.dump({{"workloads", findings_}});
}

void TuningRecord::read(const std::string& dumped) {
  file_.read(dumped, [this](const nlohmann::json& fields) { take(fields); });
}

void TuningRecord::save() {
  file_.save({{"workloads", findings_}});
}

std::string describe(const Tuning& tuning) {
  std::string all;
  for (const auto& [workload, kernel] : tuning)
    all += text(all.empty() ? "" : "; ", name_of(workload), ": ", kernel.name);
  return all;
}

}  // namespace gpud::core::server
