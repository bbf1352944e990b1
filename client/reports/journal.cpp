#include "reports/journal.hpp"

#include <algorithm>
#include <sstream>

namespace gpud::reports {
namespace {

/// How fast two machines' clocks may move apart.
constexpr double greatest_drift = 1e-4;

class Fields {
 public:
  explicit Fields(const std::string& line) : fields_(line) {
    fields_.imbue(std::locale::classic());
  }

  std::string word() {
    std::string field;
    std::getline(fields_, field, '\t');
    return field;
  }

  template <class Number = double>
  Number number() {
    Number value{};
    (fields_ >> value).ignore();
    return value;
  }

 private:
  std::istringstream fields_;
};

/// A message from the daemon, and where its spans and launches start among the journal's.
struct Message {
  double heard;
  double lag;  // of the daemon's clock, and the message's way
  size_t first_span, first_launch;
};

/// A message that was read late seems to have come a long way. Its neighbours know better.
void take_least_lags(std::vector<Message>& messages) {
  const auto pass = [](auto at, auto end) {
    for (auto before = at; at != end; before = at++) {
      at->lag =
          std::min(at->lag, before->lag + greatest_drift * std::abs(at->heard - before->heard));
    }
  };
  pass(messages.begin(), messages.end());
  pass(messages.rbegin(), messages.rend());
}

void move_to_own_clock(Journal& journal, std::vector<Message> messages, double round_trip) {
  take_least_lags(messages);
  messages.push_back({0, 0, journal.busy.size(), journal.launches.size()});
  for (size_t i = 0; i + 1 < messages.size(); ++i) {
    const auto shift = [by = messages[i].lag - round_trip / 2](Span& span) {
      span = {span.begin + by, span.end + by};
    };
    for (size_t at = messages[i].first_span; at < messages[i + 1].first_span; ++at)
      shift(journal.busy[at]);
    for (size_t at = messages[i].first_launch; at < messages[i + 1].first_launch; ++at)
      shift(journal.launches[at]);
  }
}

/// Launches that ran together were noted together, after the last.
void line_up(std::vector<Journal::Launch>& launches) {
  for (size_t at = launches.size(); at-- > 1;) {
    Span& earlier = launches[at - 1];
    const double overlap = std::max(earlier.end - launches[at].begin, 0.0);
    earlier = {earlier.begin - overlap, earlier.end - overlap};
  }
}

Journal::Launch launch_in(Fields& fields) {
  Journal::Launch launch;
  launch.end = fields.number();
  launch.begin = launch.end - fields.number();
  launch.operations = fields.number();
  launch.bytes = fields.number();
  launch.arithmetic = DType{fields.number<gpud_dtype>()};
  for (std::string* field : {&launch.main_op, &launch.kernel, &launch.ops, &launch.shape})
    *field = fields.word();
  return launch;
}

}  // namespace

Journal::Journal(std::istream& lines, const RoundTripTo& round_trip, double end) {
  double waiting_since = 0;  // if it is waiting
  std::vector<Message> messages;
  LinkUse at_start;
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    Fields fields(line);
    const std::string type = fields.word();
    if (type == "session") {
      device = fields.word();
      server = fields.word();
    } else if (type == "waiting") {
      waiting_since = fields.number();
    } else if (type == "full") {
      is_full = true;
    } else if (type == "wait") {
      waiting_since = 0;
      const std::string kind = fields.word();
      const Span span{fields.number(), fields.number()};
      link = {fields.number<uint64_t>() - at_start.round_trips,
              fields.number<uint64_t>() - at_start.bytes_sent,
              fields.number<uint64_t>() - at_start.bytes_received};
      if (kind == "starting") at_start = std::exchange(link, {});
      waits.push_back({span, kind});
    } else if (type == "clock") {
      const double heard = fields.number();
      messages.push_back({heard, heard - fields.number(), busy.size(), launches.size()});
    } else if (type == "busy") {
      busy.push_back({fields.number(), fields.number()});
    } else if (type == "launch") {
      launches.push_back(launch_in(fields));
    } else if (type == "omitted") {
      omitted_seconds += fields.number();
    }
  }
  if (waiting_since > 0 && !is_full)
    waits.push_back({{waiting_since, std::max(waiting_since, end)}, Wait::unanswered});
  if (!messages.empty()) move_to_own_clock(*this, std::move(messages), round_trip(device, server));
  line_up(launches);
}

}  // namespace gpud::reports
