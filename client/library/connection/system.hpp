#pragma once

// Everything that the client asks of the operating system.

#include <chrono>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/os/handover.hpp"
#include "protocol/transport/address.hpp"

namespace gpud::core::client {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

/// The host's addresses as numbers, in the system's order. Throws `unavailable`.
std::vector<Address> resolve(const Address& address);

/// Connects to a numeric address without waiting. The attempt is over once the socket is writable.
/// Both throw `unavailable`, and name `daemon`.
Descriptor begin_connect(const Address& endpoint, const std::string& daemon);
void finish_connect(const Descriptor& socket, const std::string& daemon);

/// Tries each in turn.
Descriptor connect_to(const std::vector<Address>& endpoints, const std::string& daemon,
                      Milliseconds timeout);

/// What connecting throws if the host is there, and nothing listens.
class Refused : public Error {
 public:
  using Error::Error;
};

/// Until there is input or, if `for_writing`, room for output. False at the deadline.
bool wait_for(const Descriptor& socket, bool for_writing, Clock::time_point deadline);
bool wait_without_interruption(const Descriptor& socket, bool for_writing,
                               Clock::time_point deadline);

struct Watch {
  const Descriptor* socket;
  bool for_writing;
};

/// The positions of those that are ready. It may be none, before the deadline too.
std::vector<size_t> wait_for_any(const std::vector<Watch>& watches, Clock::time_point deadline);

void pause_for(Milliseconds time);

/// A private daemon, which has no port and lives as long as this object.
class LocalDaemon {
 public:
  LocalDaemon();
  LocalDaemon(const LocalDaemon&) = delete;
  LocalDaemon& operator=(const LocalDaemon&) = delete;
  ~LocalDaemon();

  Descriptor connect() const;

  /// After a failure to connect: throws a better error if the daemon has ended.
  void require_running() const;

 private:
  std::string program_;
  Spawned process_;
  pid_t parent_;
};

/// Empty if the variable is not set.
std::string environment_variable(const char* name);

}  // namespace gpud::core::client
