#include <nlohmann/json.hpp>

#include "compare/reports.hpp"

namespace gpuctl {
namespace {

Json known_if(bool is_known, const Json& value) {
  return is_known ? value : Json();
}

Json result_fields(const Contender& contender, const Outcome& outcome, const LocalTime& local) {
  const bool ran = outcome.is_measured();
  const Job& job = outcome.job;
  Json fields{{"device", contender.target.info.id},
              {"server", contender.target.server.address()},
              {"name", contender.target.info.name},
              {"op", job.op},
              {"dtype", gpud::name_of(job.dtype)},
              {"precision", precision_of(job.dtype)},
              {"shape", format_shape(job.shape)},
              {"status", outcome.status},
              {"reason", outcome.reason},
              {"error", known_if(ran || outcome.status == "wrong", outcome.error)}};
  const gpud::Measurement& timings = outcome.timings;
  const std::initializer_list<std::pair<std::string, gpud_timing>> phases{
      {"upload", timings.upload},
      {"device", timings.device},
      {"download", timings.download},
      {"end_to_end", timings.end_to_end}};
  for (const auto& [phase, timing] : phases) {
    fields[phase + "_seconds"] = known_if(ran && timing.rounds > 0, timing.median);
    fields[phase + "_spread_seconds"] = known_if(ran && timing.rounds > 0, timing.spread);
  }
  const Json figures{{"predicted_seconds", outcome.predicted},
                     {"compile_seconds", timings.compile_seconds},
                     {"flops_per_second", outcome.flop_rate()},
                     {"flops_share", known_if(outcome.flop_share > 0, outcome.flop_share)},
                     {"bytes_per_second", outcome.byte_rate()},
                     {"bytes_share", outcome.byte_share},
                     {"bound", outcome.bound},
                     {"end_to_end_bound", outcome.end_to_end_bound}};
  for (const auto& [name, value] : figures.items()) fields[name] = known_if(ran, value);
  fields["local_seconds"] = known_if(local.seconds > 0, local.seconds);
  fields["local_is_scaled"] = local.is_scaled;
  return fields;
}

Json all_results(const Comparison& comparison) {
  Json results = Json::array();
  for (size_t job = 0; job < comparison.jobs.size(); ++job) {
    for (const Contender& contender : comparison.contenders) {
      results.push_back(result_fields(contender, contender.outcomes[job], comparison.local[job]));
    }
  }
  return results;
}

Json name_contender(const Contender& contender) {
  return {{"device", contender.target.info.id}, {"server", contender.target.server.address()}};
}

Json name_leaders(const Contenders& leaders) {
  if (leaders.empty()) return {};
  Json first = name_contender(*leaders[0]);
  first["tied_with"] = Json::array();
  for (size_t i = 1; i < leaders.size(); ++i)
    first["tied_with"].push_back(name_contender(*leaders[i]));
  return first;
}

}  // namespace

Json json_report(const Comparison& comparison) {
  Json report{{"devices", Json::array()},
              {"baseline", comparison.baseline},
              {"results", all_results(comparison)}};
  for (const auto& [target, peaks, link, outcomes] : comparison.contenders) {
    Json flops = Json::object();
    for (const auto& [dtype, rate] : peaks.flops) flops[gpud::name_of(dtype)] = rate;
    const auto measured = [](double value) { return known_if(value > 0, value); };
    report["devices"].push_back({{"id", target.info.id},
                                 {"server", target.server.address()},
                                 {"name", target.info.name},
                                 {"kind", target.info.kind},
                                 {"is_tuning", target.info.is_tuning},
                                 {"peak_flops_per_second", flops},
                                 {"peak_bytes_per_second", measured(peaks.bytes)},
                                 {"launch_seconds", measured(peaks.launch_seconds)},
                                 {"round_trip_seconds", measured(link.round_trip)},
                                 {"upload_bytes_per_second", measured(link.upload_rate)},
                                 {"download_bytes_per_second", measured(link.download_rate)}});
  }
  const std::vector<std::vector<size_t>> series = comparison.series();
  for (size_t next = 0; const Verdict& verdict : verdicts_of(comparison)) {
    const Job& first = comparison.jobs[series[next++][0]];
    report["verdicts"].push_back(
        {{"op", first.op},
         {"dtype", gpud::name_of(first.dtype)},
         {"fastest", name_leaders(verdict.fastest)},
         {"fastest_on_device", name_leaders(verdict.fastest_on_device)},
         {"offload_from",
          verdict.offload_from ? Json(format_shape(verdict.offload_from->shape)) : Json()},
         {"text", verdict.text}});
  }
  return report;
}

}  // namespace gpuctl
