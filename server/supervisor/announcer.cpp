#include "server/supervisor/announcer.hpp"

#include <unistd.h>

namespace gpud::core::server {
namespace {

constexpr Seconds announcing_retry_delay{5};

}  // namespace

Announcer::Announcer(Children& children, const std::string& address)
    : children_(children),
      assignment_{
          .backend = "avahi", .identity = address, .id = "announcer", .role = Role::announcer},
      retry_(children.loop()) {
  start();
}

void Announcer::start() {
  const auto on_exit = [this](const std::string& how) {
    if (!std::exchange(has_warned_, true)) {
      log(LogLevel::warning,
          "not announced until Avahi runs here (`apt-get install avahi-daemon avahi-utils`): ",
          failure_.empty() ? "avahi-publish " + (how.empty() ? "has ended" : how) : failure_);
    }
    retry_.start(announcing_retry_delay, [this] { start(); });
  };
  try {
    child_.emplace(
        children_, assignment_,
        Child::Events{[this](const Notice& notice) { failure_ = notice.reason; }, on_exit});
  } catch (const Error& error) {
    failure_ = error.what();
    on_exit("");
  }
}

void run_announcer(const Settings& settings, const Assignment& assignment) {
  const Address address = parse_address(assignment.identity);
  std::array<char, 40> host{};  // a service's name has at most 63 bytes
  gethostname(host.data(), host.size() - 1);
  const std::string name = text("gpud on ", host.data(), ':', address.port);
  const bool is_anywhere = address.host == "0.0.0.0" || address.host == "::";
  dup2(STDOUT_FILENO,
       STDERR_FILENO);  // that leads nowhere, and its lines are not in the log's format
  execlp("avahi-publish", "avahi-publish", "--service", name.c_str(), "_gpud._tcp",
         text(address.port).c_str(), "version=" GPUD_VERSION,
         text("protocol=", protocol_version).c_str(), settings.insecure ? "key=no" : "key=yes",
         is_anywhere ? nullptr : text("address=", address.host).c_str(), nullptr);
  fail(ErrorKind::unavailable, "cannot start avahi-publish: ", system_message(errno));
}

}  // namespace gpud::core::server
