#pragma once

// What the supervisor and its children tell each other. Both ends are always the same program, so
// nothing here is a promise.

#include <optional>

#include "backends/interface/backend.hpp"
#include "base/os/handover.hpp"
#include "protocol/transport/preface.hpp"
#include "protocol/wire/usage.hpp"
#include "server/io/event_loop.hpp"

namespace gpud::core::server {

/// As FoundDevice.
struct ProbedDevice {
  std::string identity;  // unique within its backend
  DeviceInfo info;
  Hardware hardware;
  std::string remedy;
};

/// Since a worker started.
struct Totals {
  uint64_t sessions = 0;
  uint64_t resumptions = 0;
  uint64_t failed_handshakes = 0;
  uint64_t commands = 0;
  uint64_t uploaded_bytes = 0;
  uint64_t downloaded_bytes = 0;
  uint64_t weight_hits = 0;
  uint64_t weight_misses = 0;

  Totals& operator+=(const Totals& other) {
    for (const auto count : {&Totals::sessions, &Totals::resumptions, &Totals::failed_handshakes,
                             &Totals::commands, &Totals::uploaded_bytes, &Totals::downloaded_bytes,
                             &Totals::weight_hits, &Totals::weight_misses})
      this->*count += other.*count;
    return *this;
  }
};

/// How many of all_checks() are done, and any fault that the last of those found.
struct CheckReport {
  uint64_t done = 0;
  std::string error;
  bool is_withdrawn = false;
};

struct Notice {
  enum class Topic : uint8_t {
    // From a child.
    probed,           // `drivers` or `devices`, whichever was asked for
    failed,           // `reason` and any `remedy`; the child is about to exit
    alive,            // the worker is idle or making progress; the first means that it is ready
    usage,            // `usage`, `owner_ids` and `totals`
    adopted,          // the worker has the oldest socket that it was sent
    refused,          // it has no descriptor for that socket
    short_of_memory,  // the driver refused an allocation
    described,        // `devices` holds the worker's, which may ask for tuning; with `advice`,
                      // `speed` and the count in `checks`
    trying,           // `reason` names the trial that the child starts; it is empty after one
    tuned,            // `reason` is a TuningRecord, which the supervisor passes to the worker
    kernel_wanted,    // a session waits for the workload in `reason`; the scout is told
    gave_way,         // a client came, so the tuner is about to exit
    checked,          // `checks` is a checker's report, which the supervisor passes on likewise
    compiled,         // the file that came with `compile` holds the replies
    // From the supervisor.
    scouting_ended,
    tuning_ended,
    watch,    // comes with the file of an Activity, before any client; `reason` may say what
              // ended the worker before
    adopt,    // comes with a client's socket, and its `preface`
    compile,  // comes with a file of frames, which holds the request and takes the replies
    trim,     // give unused memory back to the driver
  };

  Topic topic{};
  std::string reason;
  std::vector<std::string> drivers;
  std::vector<ProbedDevice> devices;
  std::string remedy;
  std::vector<Advice> advice;
  Preface preface;
  DeviceUsage usage;
  std::vector<std::string> owner_ids;  // of the sessions in `usage`
  Totals totals;
  CheckReport checks;
  double speed = 0;  // as speed_of() gives it
};

/// Never blocks, and any thread may call it. False if the channel is full or closed.
bool send_notice(int channel, const Notice& notice, int socket = -1);

/// The receiving side of a channel.
class ChannelReader {
 public:
  using OnNotice = std::function<void(const Notice&, Descriptor socket)>;

  /// `channel` must outlive the reader. Only `on_closed` may destroy it.
  ChannelReader(EventLoop& loop, int channel, OnNotice on_notice, Callback on_closed);

  /// Handles what has arrived. False once the peer has closed the channel.
  bool drain();

 private:
  int channel_;
  OnNotice on_notice_;
  std::optional<ReadWatch> watch_;
};

}  // namespace gpud::core::server
