#pragma once

#include <deque>

#include "server/worker/mailbox.hpp"

namespace gpud::core::server {

/// What a session has noted for its client. It keeps the earliest launches, up to a limit, and only
/// counts the rest.
class Profile {
 public:
  /// Any detail but `none` discards what was noted before.
  void set_detail(ProfileDetail detail);

  /// Whether the session is at work from now on.
  void set_busy(bool is_busy);

  void add(ProfiledLaunch launch);

  /// Answers a TakeProfile, and forgets what it sends. False if the mailbox filled up first: call
  /// it again once there is room.
  bool send(TicketId ticket, Mailbox& mailbox);

 private:
  ProfileDetail detail_ = ProfileDetail::none;
  bool is_busy_ = false;  // so the last span is still open
  std::vector<BusySpan> spans_;
  std::deque<ProfiledLaunch> launches_;
  size_t size_ = 0;  // of those, in bytes
  OmittedLaunches omitted_;
};

}  // namespace gpud::core::server
