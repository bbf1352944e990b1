#include "client/system.hpp"

#include <dlfcn.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <memory>

#include "client/interruption.hpp"
#include "client/steps.hpp"

namespace gpud::core::client {
namespace {

/// A host that has not answered by now is off, and its other addresses deserve a try.
constexpr Milliseconds longest_connect{10000};

constexpr Milliseconds time_to_stop{5000};

bool poll_until(const Descriptor& descriptor, int events, Clock::time_point deadline) {
  for (;;) {
    check_for_interruption();
    if (!descriptor) return true;  // the check closed it
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now());
    const Milliseconds slice = std::clamp(left, Milliseconds(0), interrupt_check_interval);
    pollfd state{descriptor.get(), static_cast<short>(events), 0};
    if (poll(&state, 1, static_cast<int>(slice.count())) > 0) return true;
    if (left.count() <= 0) return false;
  }
}

/// An errno value, or 0.
int connect_within(const Descriptor& socket, const addrinfo& target, Milliseconds timeout) {
  if (!socket) return errno;
  if (::connect(socket.get(), target.ai_addr, target.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!poll_until(socket, POLLOUT, Clock::now() + timeout)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

/// $GPUD_DAEMON, else the one that was installed with this library, else the one on PATH.
std::string daemon_program() {
  if (std::string chosen = environment_variable("GPUD_DAEMON"); !chosen.empty()) return chosen;
  Dl_info library{};
  if (dladdr(&time_to_stop, &library) != 0) {
    const std::string path = library.dli_fname;
    std::string sibling = path.substr(0, path.rfind('/') + 1) + "../bin/gpud";
    if (path.find('/') != std::string::npos && access(sibling.c_str(), X_OK) == 0) return sibling;
  }
  return "gpud";
}

Spawned start_daemon(const std::string& program) {
  try {
    return spawn_with_channel(program, {"gpud", "--private"}, true);
  } catch (const Error& error) {
    fail(error.kind(), error.what(),
         "; 'local' needs the daemon installed, or its path in $GPUD_DAEMON");
  }
}

}  // namespace

Descriptor connect_to(const Address& address, Milliseconds timeout) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int status = getaddrinfo(address.host.c_str(), text(address.port).c_str(), &hints, &found);
  if (status != 0) {
    throw StepError({ErrorKind::unavailable,
                     text("cannot find the host ", address.host, ": ", gai_strerror(status))},
                    "resolve");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  int error = 0;
  for (const addrinfo* target = found; target; target = target->ai_next) {
    Descriptor descriptor(socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    error = connect_within(descriptor, *target, std::min(timeout, longest_connect));
    if (error != 0) continue;
    const int on = 1;
    setsockopt(descriptor.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return descriptor;
  }
  const std::string failure =
      text("cannot connect to ", address.to_string(), ": ", system_message(error));
  if (error != ECONNREFUSED) fail(ErrorKind::unavailable, failure);
  throw Refused(ErrorKind::unavailable, failure + "; start gpud there, or use the address 'local'");
}

bool wait_for(const Descriptor& socket, bool for_writing, Clock::time_point deadline) {
  return poll_until(socket, POLLIN | (for_writing ? POLLOUT : 0), deadline);
}

bool wait_without_interruption(const Descriptor& socket, bool for_writing,
                               Clock::time_point deadline) {
  const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count();
  pollfd state{socket.get(), static_cast<short>(POLLIN | (for_writing ? POLLOUT : 0)), 0};
  return left > 0 && poll(&state, 1, static_cast<int>(left)) != 0;
}

void pause_for(Milliseconds time) {
  for (; time.count() > 0; time -= interrupt_check_interval) {
    check_for_interruption();
    poll(nullptr, 0, static_cast<int>(std::min(time, interrupt_check_interval).count()));
  }
}

pid_t this_process() {
  return getpid();
}

LocalDaemon::LocalDaemon()
    : program_(daemon_program()), process_(start_daemon(program_)), parent_(getpid()) {}

LocalDaemon::~LocalDaemon() {
  if (getpid() != parent_) return;  // in a fork of the host program, the daemon is not ours
  shutdown(process_.channel.get(), SHUT_WR);
  const Clock::time_point deadline = Clock::now() + time_to_stop;
  while (waitpid(process_.pid, nullptr, WNOHANG) == 0) {
    if (Clock::now() > deadline) kill(process_.pid, SIGKILL);
    poll(nullptr, 0, 1);
  }
}

Descriptor LocalDaemon::connect() const {
  auto ends = socket_pair(SOCK_STREAM);
  if (!send_parcel(process_.channel.get(), "client", ends.second.get())) {
    fail(ErrorKind::unavailable, "cannot reach the private daemon: ", system_message(errno));
  }
  return std::move(ends.first);
}

void LocalDaemon::require_running() const {
  if (!poll_until(process_.channel, POLLIN, Clock::now() + Milliseconds(100))) return;
  fail(ErrorKind::unavailable, "the private daemon has ended; run ", program_,
       " yourself to see why");
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace gpud::core::client
