#pragma once

#include "server/io/activity.hpp"
#include "server/verify/verifier.hpp"
#include "server/worker/buffers.hpp"
#include "server/worker/fusion.hpp"
#include "server/worker/mailbox.hpp"
#include "server/worker/profile.hpp"
#include "server/worker/replay_plans.hpp"
#include "server/worker/turn.hpp"
#include "server/worker/weight_transfer.hpp"

namespace gpud::core::server {

/// What a worker's sessions share. One thread at a time uses it: the one whose turn it is.
struct Workbench {
  Device& device;
  const DeviceInfo& info;
  MemoryPool& pool;
  FusionPlanner& fusion;
  Verifier& verifier;
  WeightStore& weights;
  Activity& activity;
};

/// Who a session is for.
struct Tenant {
  std::string label;  // for logs
  std::string owner_id;
  std::shared_ptr<Account> account;
  SessionLimits limits;
};

/// Checks and runs one client's commands, a turn at a time.
class Session {
 public:
  Session(const Workbench& bench, const Limits& limits, Tenant tenant);

  Mailbox& mailbox() { return mailbox_; }

  /// True if work is left that could start at once. Once the mailbox is closed, a turn gives back
  /// the session's memory. Throws only if the device is lost.
  bool take_turn(Turn& turn);

  /// After a turn, what the session has just begun to wait for, or null. Wake it when that is done.
  std::shared_ptr<Compilation> take_new_compilation() { return std::move(new_compilation_); }

 private:
  enum class Progress : uint8_t { done, out_of_time, blocked };

  /// The commands of a batch or a replay.
  struct Script {
    std::vector<Command> commands;
    std::vector<bool> deferred;  // as FusionPlanner gives it
    size_t position = 0;

    bool is_done() const { return position == commands.size(); }
  };

  Script script_of(std::vector<Command> commands);
  bool start_next_batch();
  void follow_verifier();

  /// A replay runs before the rest of its batch.
  Script& current_script() {
    return (begun_ ? is_replaying_ : !replay_.is_done()) ? replay_ : batch_;
  }

  Progress advance(const Command& command, Turn& turn);
  void cancel(const Command& command, Turn& turn);
  double seconds_to_begin(const Replay& replay);
  Progress run_jobs(Turn& turn);
  bool must_wait_for(std::shared_ptr<Compilation> compilation);
  void run_front(const Job& job);

  /// Checks a command and plans its jobs.
  void begin(const Command& command);
  Operand begin_writing(const TensorRef& bytes);
  Operand begin_reading(const TensorRef& bytes);
  void begin_allocate(const Allocate& allocate);
  void begin_apply(const Apply& apply);
  void begin_reserve(const Reserve& reserve);
  void begin_replay(const Replay& replay);

  /// Does what follows the jobs.
  Progress complete(const Command& command, Turn& turn);
  double seconds_to_move(uint64_t size, bool is_bulk) const;
  Progress complete_write(const Write& write, Turn& turn);
  Progress complete_read(const Read& read, Turn& turn);
  Progress complete_verify(const Verify& verify, Turn& turn);
  void complete_sync(const Sync& sync);
  uint64_t count(Counter counter) const;

  Failure record(const Command& command, const Error& error);
  void fail_command(const Command& command, const Failure& failure);

  const Workbench& bench_;
  Tenant tenant_;
  DeviceInfo info_;  // less what failed verification
  uint64_t verifier_revision_ = 0;
  Mailbox mailbox_;
  JobQueue jobs_;
  Planner planner_;
  Buffers buffers_;
  Programs programs_;
  ReplayPlans replay_plans_;
  uint64_t transfers_before_replay_ = 0;
  bool fuses_ = true;
  bool times_ = false;
  double device_seconds_ = 0;
  double compile_seconds_ = 0;
  uint64_t launches_ = 0;
  uint64_t plans_built_ = 0;
  uint64_t host_waits_ = 0;
  uint64_t recordings_ = 0;
  Profile profile_;
  std::vector<Failure> unreported_;  // oldest first

  std::optional<Delivery> delivery_;
  std::vector<std::shared_ptr<Compilation>> compilations_;  // for the next job, or a verification
  std::shared_ptr<Compilation> new_compilation_;
  std::optional<WeightTransfer> transfer_;  // of the current command
  Script batch_;
  Script replay_;
  size_t payload_used_ = 0;      // by the batch's earlier commands
  uint64_t command_number_ = 0;  // a replay's commands share its number
  bool begun_ = false;
  bool is_replaying_ = false;  // the current command is one of a replay's
  uint64_t bytes_sent_ = 0;    // of the current read
};

}  // namespace gpud::core::server
