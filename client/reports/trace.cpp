#include <nlohmann/json.hpp>

#include "reports/profile_report.hpp"

namespace gpud::reports {
namespace {

/// Viewers show each process as a group, with a row for each of its threads.
enum Group : uint8_t { of_client = 1, of_link, of_device };

class TraceWriter {
 public:
  explicit TraceWriter(double origin) : origin_(origin) {}

  void name_group(Group group, const char* name) {
    add({{"ph", "M"}, {"name", "process_name"}, {"pid", group}, {"args", {{"name", name}}}});
  }

  void start_row(Group group, const std::string& name) {
    group_ = group;
    add({{"ph", "M"},
         {"name", "thread_name"},
         {"pid", group},
         {"tid", ++row_},
         {"args", {{"name", name}}}});
    end_of_row_ = 0;
  }

  /// A row's spans come in order. Viewers drop those that overlap, if only by rounding.
  void add_span(const std::string& name, const Span& span, const Json& details = Json::object()) {
    const auto nanoseconds = [&](double time) { return std::llround((time - origin_) * 1e9); };
    const long long begin = std::max(nanoseconds(span.begin), end_of_row_);
    const long long end = std::max(nanoseconds(span.end), begin);
    end_of_row_ = end + 1;
    add({{"ph", "X"},
         {"name", name},
         {"pid", group_},
         {"tid", row_},
         {"ts", static_cast<double>(begin) / 1e3},
         {"dur", static_cast<double>(end - begin) / 1e3},
         {"args", details}});
  }

  std::string finish() const { return "{\"traceEvents\": [" + events_ + "\n]}\n"; }

 private:
  // One at a time, since a whole tree of them would take ten times the memory.
  void add(const Json& event) {
    events_ += (events_.empty() ? "\n" : ",\n") + format_json(event, -1);
  }

  double origin_;
  Group group_ = of_client;
  int row_ = 0;
  long long end_of_row_ = 0;
  std::string events_;
};

}  // namespace

std::string trace_of(const Observation& observation) {
  TraceWriter trace(observation.whole.begin);
  trace.name_group(of_client, "Client");
  trace.name_group(of_link, "Link");
  trace.name_group(of_device, "Device");
  trace.start_row(of_client, "program");
  trace.add_span("running", observation.whole);
  trace.start_row(of_link, "waited for");
  for (const Span& span : observation.waits_for_link()) trace.add_span("on the link", span);
  for (const Journal& journal : observation.journals) {
    const std::string label = journal.device + '@' + journal.server;
    trace.start_row(of_client, "waits for " + label);
    for (const Journal::Wait& wait : journal.waits) trace.add_span(wait.kind, wait);
    trace.start_row(of_device, "daemon of " + label);
    for (const Span& span : journal.busy) trace.add_span("at work", span);
    trace.start_row(of_device, "kernels of " + label);
    for (const Journal::Launch& launch : journal.launches) {
      trace.add_span(launch.main_op, launch,
                     {{"kernel", launch.kernel}, {"ops", launch.ops}, {"shape", launch.shape}});
    }
  }
  return trace.finish();
}

}  // namespace gpud::reports
