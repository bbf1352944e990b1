#pragma once

#include "server/io/reception.hpp"

namespace gpud::core::server {

/// What a worker of one owner's has to mind, and a device's shared one does not.
class OwnerWatch {
 public:
  using Clock = std::chrono::steady_clock;

  OwnerWatch(const Settings& settings, const KeyRing& keys, std::string owner_id)
      : settings_(settings), keys_(keys), owner_id_(std::move(owner_id)) {}

  /// The supervisor went by a key that the caller only claimed.
  void require_own(const Owner& owner) const {
    if (owner.id != owner_id_) fail(ErrorKind::denied, "the connection named another key");
    require_right_to_kernels(settings_, keys_, owner.id, "running a client's kernels");
  }

  bool has_lost_right() const {
    return keys_.find(owner_id_) != nullptr && !may_send_kernels(settings_, keys_, owner_id_);
  }

  void note_progress() { last_progress_ = Clock::now(); }
  void note_use() { last_use_ = Clock::now(); }

  /// Why the work in progress is not to be waited for any longer, or nothing. No API can stop a
  /// kernel but by ending its process.
  std::optional<Error> overrun(bool has_sessions) const {
    const Seconds stalled = Clock::now() - last_progress_;
    if (!has_sessions && stalled > 1.5 * heartbeat_interval)
      return Error(ErrorKind::state_lost, "its kernels outlasted their sessions");
    if (stalled < settings_.hang_timeout) return std::nullopt;
    return Error(ErrorKind::state_lost,
                 text("a kernel, or its compiling, did not end within ",
                      settings_.hang_timeout.count(), " s (gpud --hang-timeout)"));
  }

  /// By then, no caller that it was given is still shaking hands.
  bool is_unused() const { return Clock::now() - last_use_ > greeting_timeout; }

 private:
  const Settings& settings_;
  const KeyRing& keys_;
  std::string owner_id_;
  Clock::time_point last_progress_ = Clock::now();
  Clock::time_point last_use_ = Clock::now();
};

}  // namespace gpud::core::server
