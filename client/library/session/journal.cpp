#include "client/library/session/journal.hpp"

#include <algorithm>
#include <iomanip>

#include "base/os/environment.hpp"
#include "client/library/session/profile.hpp"

namespace gpud::core::client {
namespace {

template <class... Fields>
std::string line_of(const char* kind, const Fields&... fields) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::setprecision(15) << kind;
  ((out << '\t' << fields), ...);
  return out.str() + '\n';
}

std::string as_field(std::string words) {
  std::replace_if(
      words.begin(), words.end(), [](char one) { return one == '\t' || one == '\n'; }, ' ');
  return words;
}

std::string main_op_of(const ProfiledLaunch& launch) {
  if (launch.ops.empty()) return "zeroing";
  return launch.main_op == Op::kernel ? as_field(launch.kernel)
                                      : std::string(info(launch.main_op).name);
}

std::string wait_line(const char* kind, Clock::time_point begin, const LinkCounts& counts) {
  return line_of("wait", kind, seconds_of(begin), seconds_of(Clock::now()), counts.round_trips,
                 counts.traffic.sent, counts.traffic.received);
}

}  // namespace

Journal::Journal(const std::string& device, const std::string& server)
    : heading_(line_of("session", as_field(device), as_field(server))) {
  const std::string folder = environment_variable("GPUD_JOURNAL");
  if (folder.empty()) return;
  const std::string path =
      text(folder, '/', Clock::now().time_since_epoch().count(), '-', static_cast<void*>(this));
  file_.reset(std::fopen(path.c_str(), "wxe"));
  if (!file_) fail(ErrorKind::unavailable, "cannot write ", path, ": ", system_message(errno));
  detail_ = environment_variable("GPUD_JOURNAL_LAUNCHES").empty() ? ProfileDetail::spans
                                                                  : ProfileDetail::launches;
  write(heading_);
}

void Journal::keep(const LinkCounts& counts) {
  kept_ = heading_ + wait_line("starting", Clock::now(), counts);
}

std::string Journal::take_kept() {
  return std::exchange(kept_, std::nullopt).value_or("");
}

void Journal::note_wait(const char* kind, Clock::time_point begin, const LinkCounts& counts) {
  write(wait_line(kind, begin, counts));
}

void Journal::note(const ProfilePart& part) {
  std::string lines = line_of("clock", seconds_of(Clock::now()), part.clock);
  for (const BusySpan& span : part.spans) lines += line_of("busy", span.begin, span.end);
  for (const ProfiledLaunch& launch : part.launches) {
    const LaunchDemand& demand = launch.demand;
    lines += line_of("launch", launch.noted, launch.seconds, demand.operations, demand.bytes,
                     static_cast<int>(demand.arithmetic), main_op_of(launch),
                     as_field(launch.kernel), ops_text(launch.ops), text(launch.shape));
  }
  if (part.omitted.count > 0) lines += line_of("omitted", part.omitted.seconds);
  write(lines);
}

void Journal::write(const std::string& lines) {
  // A profile that is left on must not fill the memory with waits.
  if (kept_ && kept_->size() < 2 * max_profile_size) *kept_ += lines;
  if (file_ && (std::fputs(lines.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0))
    fail(ErrorKind::unavailable, "cannot write to $GPUD_JOURNAL: ", system_message(errno));
}

}  // namespace gpud::core::client
