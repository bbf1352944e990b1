#pragma once

#include <string>

#include "base/os/handover.hpp"

namespace gpud::core {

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

}  // namespace gpud::core
