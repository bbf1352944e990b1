#pragma once

#include "server/io/activity.hpp"
#include "server/runtime/replay_work.hpp"
#include "server/runtime/runtime.hpp"
#include "server/runtime/stretch.hpp"
#include "server/verify/verifier.hpp"
#include "server/worker/kernel_choices.hpp"
#include "server/worker/mailbox.hpp"
#include "server/worker/profile.hpp"
#include "server/worker/weight_transfer.hpp"

namespace gpud::core::server {

/// What a worker's sessions share. One thread at a time uses it: the one whose turn it is.
struct Workbench {
  Device& device;
  const DeviceInfo& info;
  MemoryPool& pool;
  Verifier& verifier;
  WeightStore& weights;
  Activity& activity;
  KernelChoices& kernels;
  bool runs_user_kernels = false;  // so its sessions are all one owner's
};

/// Who a session is for.
struct Tenant {
  std::string label;  // for logs
  std::string owner_id;
  std::shared_ptr<Account> account;
  SessionLimits limits;
};

/// Checks and runs one client's commands, a turn at a time. The ops of a batch go to the runtime in
/// stretches (session_stretches.cpp), and any other command is taken by itself.
class Session {
 public:
  Session(const Workbench& bench, const Limits& limits, Tenant tenant);

  Mailbox& mailbox() { return mailbox_; }

  /// True if work is left that could start at once. Once the mailbox is closed, a turn gives back
  /// the session's memory. Throws only if the device is lost.
  bool take_turn(Turn& turn);

  /// After a turn, what the session has just begun to wait for, or null. Wake it when that is done.
  std::shared_ptr<Compilation> take_new_compilation() {
    return runtime_.launcher.kernel_wait.take_new();
  }

  /// After a turn, what it has just found that it will need later.
  std::vector<std::weak_ptr<Compilation>> take_foreseen_compilations() {
    return runtime_.launcher.foresight.take_new();
  }

  /// Any thread may ask. If so, wake it when the bench's kernels change, and now and then.
  bool awaits_scout() const { return awaits_scout_; }

  /// Any thread may ask. The last that it began, or "" if it has no work and has begun none since
  /// the previous call.
  std::string_view take_running_op(bool has_queued_ops);

 private:
  const std::vector<Command>& commands() const { return delivery_->batch.commands; }
  uint64_t number_of(size_t position) const { return commands_before_ + position + 1; }

  bool run_batches(Turn& turn);
  bool start_next_batch();
  Progress advance(Turn& turn);
  void follow_verifier();
  Progress decide_kernel(Workload workload);

  /// Nothing if the next command is to be taken by itself.
  std::optional<Progress> begin_stretch(Turn& turn);
  bool gather_stretch(Turn& turn);
  bool is_small_upload(size_t position) const;
  void upload_early(size_t position);
  Progress advance_stretch(Turn& turn);

  Progress advance_command(const Command& command, Turn& turn);

  /// Checks a command, and starts what the device must do first. False if the turn has no room.
  bool begin(const Command& command, Turn& turn);
  bool begin_replay(const Replay& replay, const Reserve* reserve, Turn& turn);
  bool begin_transfer(const TensorRef& bytes, bool writes, Turn& turn);
  void begin_definition(const DefineKernel& definition);
  Area area_of(const TensorRef& bytes);

  /// Does what follows that.
  Progress complete(const Command& command, Turn& turn);
  double seconds_to_move(uint64_t size, bool is_bulk) const;
  Progress complete_write(const Command& command, Turn& turn);
  void write(const Command& command);
  void note_written(const TensorRef& bytes);
  Progress complete_read(const Read& read, Turn& turn);
  Progress complete_verify(const Verify& verify, Turn& turn);
  Progress complete_definition(const DefineKernel& definition);
  void complete_sync(const Sync& sync);
  uint64_t count(Counter counter) const;

  /// For the exception that is being handled. It throws that again if the device is lost.
  void fail_command(const Command& command);
  void fail_command(const Command& command, const Failure& failure);
  void spoil(const TensorRef& output, const Failure& failure);

  const Workbench& bench_;
  Tenant tenant_;
  DeviceInfo info_;  // less what failed verification
  uint64_t verifier_revision_ = 0;
  Mailbox mailbox_;
  Buffers buffers_;
  Programs programs_;
  UserKernels user_kernels_;
  Runtime runtime_;
  Profile profile_;
  uint64_t host_waits_ = 0;           // in earlier turns
  uint64_t device_waits_before_ = 0;  // this turn
  std::atomic<const OpInfo*> latest_op_ = nullptr;
  std::atomic<bool> has_begun_op_ = false;
  std::atomic<bool> awaits_scout_ = false;
  std::optional<std::chrono::steady_clock::time_point> first_awaited_;

  std::optional<Delivery> delivery_;
  uint64_t commands_before_ = 0;  // in earlier batches
  size_t position_ = 0;
  size_t payload_used_ = 0;        // by the batch's earlier writes
  std::vector<bool> is_uploaded_;  // by position: done ahead of the ops before it

  Stretch stretch_;
  size_t end_of_stretch_ = 0;
  bool is_in_stretch_ = false;
  size_t reach_ = 0;           // the most commands to try as one stretch
  size_t end_of_singles_ = 0;  // the commands before this are known to be in none

  // Of a command that is taken by itself.
  bool has_begun_ = false;
  std::optional<ReplayWork> replay_;
  std::optional<WeightTransfer> transfer_;
  std::shared_ptr<UserCompilation> compilation_;
  uint64_t bytes_sent_ = 0;
};

}  // namespace gpud::core::server
