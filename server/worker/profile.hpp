#pragma once

#include <deque>

#include "server/worker/mailbox.hpp"

namespace gpud::core::server {

/// The launches that a session has noted for its client. It keeps the earliest, up to a limit, and
/// only counts the rest.
class Profile {
 public:
  /// Whether the session should time its launches and add them.
  bool is_enabled() const { return is_enabled_; }

  /// Enabling discards what was noted before.
  void set_enabled(bool is_enabled);

  void add(ProfiledLaunch launch);

  /// Answers a TakeProfile, and forgets what it sends. False if the mailbox filled up first: call
  /// it again once there is room.
  bool send(TicketId ticket, Mailbox& mailbox);

 private:
  bool is_enabled_ = false;
  std::deque<ProfiledLaunch> launches_;
  size_t size_ = 0;  // of those, in bytes
  OmittedLaunches omitted_;
};

}  // namespace gpud::core::server
