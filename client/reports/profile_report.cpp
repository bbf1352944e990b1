#include "reports/profile_report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gpud::reports {
namespace {

/// Rows after these are summed.
constexpr size_t most_rows = 15;

double share_of_peak(const OpCost& cost) {
  return cost.seconds > 0 ? cost.seconds_at_peak / cost.seconds : 0;
}

/// The largest row of the op whose rows take longest, and the seconds of them all.
std::pair<const OpCost*, double> costliest_op(const std::vector<OpCost>& costs) {
  std::map<std::string, double> totals;
  for (const OpCost& cost : costs) totals[cost.op] += cost.seconds;
  const OpCost& most = *std::max_element(
      costs.begin(), costs.end(),
      [&](const OpCost& a, const OpCost& b) { return totals[a.op] < totals[b.op]; });
  return {&most, totals[most.op]};
}

std::string bound_in_words(const OpCost& cost, bool is_part) {
  if (cost.bound == "unknown") return "";
  const std::string start = is_part ? ", mostly " : ", ";
  if (cost.bound == "launch") return start + "in launches too small to fill the device";
  return start + "bound by " + cost.bound + " at " + format_percent(share_of_peak(cost)) +
         " of the peak";
}

std::string peaks_in_words(const Peaks& peaks) {
  std::vector<std::string> parts{format_quantity(peaks.bytes, "B/s")};
  for (const auto& [dtype, rate] : peaks.flops)
    parts.push_back(format_quantity(rate, "FLOP/s") + " in " + name_of(dtype));
  return "Its peaks are " + join(parts, ", ") + ", and a launch takes " +
         format_quantity(peaks.launch_seconds, "s") + '.';
}

}  // namespace

Journal::RoundTripTo round_trips_by(const Connect& connect) {
  return [connect](const std::string& device, const std::string& server) {
    try {
      return measure_round_trip(connect(device, server));
    } catch (const Error&) {
      return 0.0;
    }
  };
}

ProfileReport::ProfileReport(const Observation& observation, const Connect& connect,
                             std::string subject, std::string stayed)
    : observation_(observation), subject_(std::move(subject)), stayed_(std::move(stayed)) {
  std::map<std::string, std::vector<const Journal*>> by_device;
  std::map<std::string, Waits> by_kind;
  for (const Journal& journal : observation.journals) {
    if (!journal.launches.empty())
      by_device[journal.device + '@' + journal.server].push_back(&journal);
    for (const Journal::Wait& wait : journal.waits) {
      if (wait.kind == "starting") continue;
      Waits& sum = by_kind.try_emplace(wait.kind, Waits{wait.kind}).first->second;
      ++sum.count;
      sum.seconds += wait.seconds();
    }
  }
  for (const auto& [label, journals] : by_device) {
    OnDevice& device = devices_.emplace_back();
    device.label = label;
    try {
      device.peaks =
          measure_peaks(connect(journals[0]->device, journals[0]->server), arithmetic_in(journals));
    } catch (const Error& error) {
      device.trouble = "Its peaks could not be measured: " + std::string(error.what()) + '.';
    }
    device.costs = costs_of(journals, device.peaks);
    for (const Journal* journal : journals) device.omitted_seconds += journal->omitted_seconds;
    device.seconds = device.omitted_seconds;
    for (const OpCost& cost : device.costs) device.seconds += cost.seconds;
  }
  for (const auto& sum : by_kind) waits_.push_back(sum.second);
  const auto is_longer = [](const auto& a, const auto& b) { return a.seconds > b.seconds; };
  std::sort(devices_.begin(), devices_.end(), is_longer);
  std::sort(waits_.begin(), waits_.end(), is_longer);
}

std::string ProfileReport::answer() const {
  const std::string took = subject_ + " took " + format_quantity(observation_.whole.seconds(), "s");
  if (observation_.journals.empty()) return took + ", and computed nothing through gpud.";
  std::string words = took + ": " + describe(observation_.split()) + '.';
  if (const Span followed = observation_.followed(); followed.end < observation_.whole.end)
    words +=
        " It was followed for only its first " + format_quantity(followed.seconds(), "s") + '.';
  if (std::any_of(waits_.begin(), waits_.end(),
                  [](const Waits& waits) { return waits.kind == Journal::Wait::unanswered; }))
    words += " A wait was cut short, so its last kernels may be missing.";
  if (devices_.empty()) return words + " No kernel was seen.";
  const OnDevice& device = devices_.front();
  const auto [cost, seconds] = costliest_op(device.costs);
  return words + " Kernels ran for " + format_quantity(device.seconds, "s") + " on " +
         device.label + ". The costliest op is " + cost->op + ", with " +
         format_percent(seconds / device.seconds) + " of that" +
         bound_in_words(*cost, cost->seconds < seconds) + '.';
}

Table ProfileReport::table_of(const OnDevice& device) {
  Table rows{{"Op", "Time", "Share", "Launches", "Bound", "Of peak", "Slowest launch"}};
  const auto add = [&](const std::string& name, double seconds) {
    rows.push_back({name, format_quantity(seconds, "s"), format_percent(seconds / device.seconds)});
  };
  double rest = device.omitted_seconds;
  for (const OpCost& cost : device.costs) {
    if (rows.size() > most_rows) {
      rest += cost.seconds;
      continue;
    }
    add(cost.op, cost.seconds);
    rows.back().insert(rows.back().end(),
                       {format_count(cost.launches), cost.bound,
                        cost.bound != "unknown" ? format_percent(share_of_peak(cost)) : "-",
                        cost.slowest->kernel + ' ' + cost.slowest->shape});
  }
  if (rest > 0) add("the rest", rest);
  return rows;
}

std::string ProfileReport::text() const {
  std::string all = format_paragraph(answer());
  for (const OnDevice& device : devices_) {
    all +=
        '\n' +
        format_paragraph("On " + device.label + ". " +
                         (device.trouble.empty() ? peaks_in_words(device.peaks) : device.trouble)) +
        format_table(table_of(device));
  }
  if (!waits_.empty()) {
    const LinkUse link = observation_.link();
    Table rows{{"Wait", "Time", "Count"}};
    for (const Waits& waits : waits_)
      rows.push_back({waits.kind, format_quantity(waits.seconds, "s"), format_count(waits.count)});
    all += '\n' +
           format_paragraph("It made " + format_count(link.round_trips, "round trip") + ", sent " +
                            format_bytes(link.bytes_sent) + " and received " +
                            format_bytes(link.bytes_received) + '.') +
           format_table(rows);
  }
  if (!stayed_.empty()) all += '\n' + format_paragraph("Stayed on the client: " + stayed_ + '.');
  return all;
}

Json ProfileReport::json() const {
  const Split split = observation_.split();
  const LinkUse link = observation_.link();
  Json report{{"text", answer()},
              {"seconds", observation_.whole.seconds()},
              {"device_seconds", split.device},
              {"link_seconds", split.link},
              {"client_seconds", split.client},
              {"round_trips", link.round_trips},
              {"bytes_sent", link.bytes_sent},
              {"bytes_received", link.bytes_received},
              {"stayed_on_client", stayed_},
              {"ops", Json::array()},
              {"waits", Json::array()}};
  for (const OnDevice& device : devices_) {
    for (const OpCost& cost : device.costs) {
      report["ops"].push_back({{"device", device.label},
                               {"op", cost.op},
                               {"seconds", cost.seconds},
                               {"launches", cost.launches},
                               {"bound", cost.bound},
                               {"share_of_peak", share_of_peak(cost)},
                               {"operations", cost.operations},
                               {"bytes", cost.bytes}});
    }
  }
  for (const Waits& waits : waits_) {
    report["waits"].push_back(
        {{"kind", waits.kind}, {"seconds", waits.seconds}, {"count", waits.count}});
  }
  return report;
}

}  // namespace gpud::reports
