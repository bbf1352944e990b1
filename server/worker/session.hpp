#pragma once

#include "server/worker/buffers.hpp"
#include "server/worker/mailbox.hpp"
#include "server/worker/turn.hpp"

namespace gpud::core::server {

/// What a worker's sessions share. One thread at a time uses it: the one whose turn it is.
struct Workbench {
  Device& device;
  const DeviceInfo& info;
  Limits limits;
  MemoryPool& pool;
};

/// Checks and runs one client's commands, a turn at a time.
class Session {
 public:
  explicit Session(const Workbench& bench);

  Mailbox& mailbox() { return mailbox_; }

  /// True if work is left that could start at once. Once the mailbox is closed, a turn gives back
  /// the session's memory. Throws only if the device is lost.
  bool take_turn(Turn& turn);

 private:
  enum class Progress : uint8_t { done, out_of_time, blocked };

  Progress advance(const Command& command, Turn& turn);
  bool run_jobs(Turn& turn);

  /// Checks a command and plans its jobs.
  void begin(const Command& command);
  void begin_apply(const Apply& apply);

  /// Does what follows the jobs.
  Progress complete(const Command& command, Turn& turn);
  Progress complete_write(const Write& write, Turn& turn);
  Progress complete_read(const Read& read, Turn& turn);
  void complete_sync(const Sync& sync);

  Failure record(const Command& command, const Error& error);
  void fail_command(const Command& command, const Failure& failure);

  const Workbench& bench_;
  Mailbox mailbox_;
  JobQueue jobs_;
  Planner planner_;
  Buffers buffers_;
  std::vector<Failure> unreported_;  // oldest first

  std::optional<Delivery> delivery_;
  size_t position_ = 0;      // of the current command in the delivery
  size_t payload_used_ = 0;  // by the commands before it
  uint64_t command_number_ = 1;
  bool begun_ = false;
  uint64_t bytes_sent_ = 0;  // of the current read
};

}  // namespace gpud::core::server
