#pragma once

// A session's journal, as libgpud writes it: see client/library/session/journal.hpp.

#include <gpud/gpud.hpp>

#include <functional>
#include <istream>

namespace gpud::reports {

/// In seconds of this machine's steady clock.
struct Span {
  double seconds() const { return end - begin; }

  double begin = 0, end = 0;
};

struct LinkUse {
  uint64_t round_trips = 0, bytes_sent = 0, bytes_received = 0;
};

struct Journal {
  struct Wait : Span {
    static constexpr const char* unanswered = "never answered";  // the kind of one cut short

    bool is_unanswered() const { return kind == unanswered; }

    std::string kind;
  };

  struct Launch : Span {
    double operations = 0, bytes = 0;
    DType arithmetic = DType::f32;
    std::string main_op, kernel, ops, shape;
  };

  /// Gives the seconds.
  using RoundTripTo = std::function<double(const std::string& device, const std::string& server)>;

  /// The daemon's times are put on this machine's clock. If the program was killed in a wait, that
  /// lasts until `end`.
  Journal(std::istream& lines, const RoundTripTo& round_trip, double end = 0);

  std::string device, server;
  std::vector<Wait> waits;
  std::vector<Span> busy;  // the daemon, for this session
  std::vector<Launch> launches;
  double omitted_seconds = 0;  // of launches that the daemon had no room to note
  LinkUse link;
  bool is_full = false;  // so it says too little of what followed its last busy span
};

}  // namespace gpud::reports
