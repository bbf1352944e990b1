#pragma once

#include "server/supervisor/children.hpp"

namespace gpud::core::server {

/// Keeps the daemon announced by mDNS for as long as it lives. A child becomes Avahi's own
/// avahi-publish, so the daemon needs no library, and the record goes however the daemon ends.
class Announcer {
 public:
  /// `address` is the one listened on.
  Announcer(Children& children, const std::string& address);

 private:
  void start();

  Children& children_;
  Assignment assignment_;
  std::optional<Child> child_;
  std::string failure_;  // that the child told of
  bool has_warned_ = false;
  Timer retry_;
};

/// The child's side. It returns only by throwing.
void run_announcer(const Settings& settings, const Assignment& assignment);

}  // namespace gpud::core::server
