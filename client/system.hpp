#pragma once

// Everything that the client asks of the operating system.

#include <chrono>

#include "protocol/address.hpp"
#include "protocol/bytes.hpp"
#include "protocol/handover.hpp"

namespace gpud::core::client {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

/// A connected stream. Only wait() blocks.
class Socket {
 public:
  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  /// Tries each of the host's addresses. Throws `unavailable`.
  static Socket connect(const Address& address, Milliseconds timeout);

  /// These give the count of bytes, which may be 0, or nothing once the connection has ended.
  std::optional<size_t> send(ConstBytes bytes, ConstBytes more = {});
  std::optional<size_t> receive(MutableBytes bytes);

  /// Until there is input or, if `for_writing`, room for output. False at the deadline.
  bool wait(bool for_writing, Clock::time_point deadline);

  void close() { descriptor_ = {}; }

 private:
  Descriptor descriptor_;
};

/// A private daemon, which has no port and lives as long as this object.
class LocalDaemon {
 public:
  LocalDaemon();
  LocalDaemon(const LocalDaemon&) = delete;
  LocalDaemon& operator=(const LocalDaemon&) = delete;
  ~LocalDaemon();

  Socket connect() const;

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
