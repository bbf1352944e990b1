#include "top/view.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "terminal.hpp"

namespace gpuctl {
namespace {

/// A mark for each reading, from none to `most`.
template <class Value>
std::string marks_of(const Readings::History& history, double most, const Value& value_of) {
  constexpr std::string_view marks = "_.:-=+*#";
  std::string line;
  for (const gpud::DeviceUsage& reading : history) {
    const double share = most > 0 ? std::min(value_of(reading) / most, 1.0) : 0;
    line += marks[share > 0.005 ? static_cast<size_t>(std::ceil(share * (marks.size() - 1))) : 0];
  }
  return line;
}

double traffic_of(const gpud::DeviceUsage& device) {
  return static_cast<double>(device.uploaded) + static_cast<double>(device.downloaded);
}

std::vector<std::string> device_row(const std::string& label, const Readings::History& history) {
  const gpud::DeviceUsage& now = history.back();
  if (now.state != "ready") return {label, now.state};
  const auto memory_of = [](const gpud::DeviceUsage& device) {
    return static_cast<double>(device.memory_in_use);
  };
  const auto rate = [](uint64_t bytes) {
    return format_quantity(static_cast<double>(bytes), "B/s");
  };
  return {label,
          format_percent(now.load),
          marks_of(history, 1, std::mem_fn(&gpud::DeviceUsage::load)),
          format_bytes(now.memory_in_use),
          format_bytes(now.memory_free),
          marks_of(history, static_cast<double>(now.memory), memory_of),
          rate(now.uploaded),
          rate(now.downloaded),
          marks_of(history, traffic_of(std::ranges::max(history, {}, traffic_of)), traffic_of),
          std::to_string(now.session_count)};
}

std::vector<std::string> session_row(const std::string& label, const gpud::SessionUsage& session) {
  const std::string op = session.op.empty() ? "-" : session.op;
  return {label,
          std::to_string(session.number),
          session.owner,
          session.peer,
          format_bytes(session.memory),
          std::to_string(session.queued_ops),
          std::to_string(std::lround(session.seconds)) + " s",
          session.is_connected ? op : "(dropped)"};
}

/// `spare` has the columns that may be left out, the first first.
void add_table(std::vector<ViewLine>& view, const Table& rows, const std::vector<size_t>& spare,
               size_t width) {
  std::vector<ViewLine> lines;
  for (auto kept = spare.begin();; ++kept) {
    Table narrow(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t column = 0; column < rows[row].size(); ++column) {
        if (std::find(spare.begin(), kept, column) == kept)
          narrow[row].push_back(rows[row][column]);
      }
    }
    lines.clear();
    std::istringstream text(gpud::reports::format_table(narrow));
    for (std::string line; std::getline(text, line);) lines.push_back({line, lines.empty()});
    const auto fits = [&](const ViewLine& line) { return line.text.size() <= width; };
    if (kept == spare.end() || std::ranges::all_of(lines, fits)) break;
  }
  if (!view.empty()) view.emplace_back();
  view.insert(view.end(), lines.begin(), lines.end());
}

}  // namespace

std::vector<ViewLine> view_of(const std::vector<Readings>& daemons, size_t width) {
  Table devices{{"DEVICE", "LOAD", "", "MEMORY", "FREE", "", "UP", "DOWN", "", "SESSIONS"}};
  Table sessions{{"DEVICE", "SESSION", "OWNER", "PEER", "MEMORY", "QUEUED", "AGE", "OP"}};
  std::vector<ViewLine> view;
  for (const Readings& daemon : daemons) {
    const std::string place = daemons.size() > 1 ? '@' + daemon.address() : "";
    if (!daemon.trouble.empty())
      view.push_back({printable(daemon.address() + ": " + daemon.trouble)});
    for (const gpud::DeviceUsage& device : daemon.latest.devices)
      devices.push_back(device_row(device.id + place, daemon.histories.at(device.id)));
    for (const gpud::SessionUsage& session : daemon.latest.sessions)
      sessions.push_back(session_row(session.device + place, session));
  }
  if (devices.size() > 1) add_table(view, devices, {5, 9, 8, 4, 7, 6, 2, 3}, width);
  if (sessions.size() > 1) add_table(view, sessions, {6, 3, 5, 1, 4, 2}, width);
  return view;
}

}  // namespace gpuctl
