#include "client/library/connection/system.hpp"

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

#include "client/library/connection/interruption.hpp"
#include "client/library/connection/steps.hpp"

namespace gpud::core::client {
namespace {

/// A host that has not answered by now is off, and its other addresses deserve a try.
constexpr Milliseconds longest_connect{10000};

constexpr Milliseconds time_to_stop{5000};

/// The milliseconds that one poll may take.
int slice_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::clamp(left, Milliseconds(0), interrupt_check_interval).count());
}

bool poll_until(const Descriptor& descriptor, int events, Clock::time_point deadline) {
  for (;;) {
    check_for_interruption();
    if (!descriptor) return true;  // the check closed it
    const int slice = slice_until(deadline);
    pollfd state{descriptor.get(), static_cast<short>(events), 0};
    if (poll(&state, 1, slice) > 0) return true;
    if (slice == 0) return false;
  }
}

using Found = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Found look_up(const Address& address, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags;
  addrinfo* found = nullptr;
  const int status = getaddrinfo(address.host.c_str(), text(address.port).c_str(), &hints, &found);
  if (status == 0) return {found, freeaddrinfo};
  throw StepError({ErrorKind::unavailable,
                   text("cannot find the host ", address.host, ": ", gai_strerror(status))},
                  "resolve");
}

[[noreturn]] void fail_to_connect(const std::string& daemon, int error) {
  const std::string failure = text("cannot connect to ", daemon, ": ", system_message(error));
  if (error != ECONNREFUSED) fail(ErrorKind::unavailable, failure);
  throw Refused(ErrorKind::unavailable, failure + "; start gpud there, or use the address 'local'");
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

std::vector<Address> resolve(const Address& address) {
  std::vector<Address> endpoints;
  const Found found = look_up(address, 0);
  for (const addrinfo* entry = found.get(); entry; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(), nullptr, 0,
                NI_NUMERICHOST);
    const auto is_same = [&](const Address& other) { return other.host == host.data(); };
    if (std::none_of(endpoints.begin(), endpoints.end(), is_same))
      endpoints.push_back({host.data(), address.port, std::nullopt});
  }
  return endpoints;
}

Descriptor begin_connect(const Address& endpoint, const std::string& daemon) {
  const Found target = look_up(endpoint, AI_NUMERICHOST);
  Descriptor descriptor(socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!descriptor || (::connect(descriptor.get(), target->ai_addr, target->ai_addrlen) != 0 &&
                      errno != EINPROGRESS))
    fail_to_connect(daemon, errno);
  const int on = 1;
  setsockopt(descriptor.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return descriptor;
}

void finish_connect(const Descriptor& socket, const std::string& daemon) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) fail_to_connect(daemon, error);
}

Descriptor connect_to(const std::vector<Address>& endpoints, const std::string& daemon,
                      Milliseconds timeout) {
  for (size_t i = 0;; ++i) {
    try {
      Descriptor socket = begin_connect(endpoints.at(i), daemon);
      if (!poll_until(socket, POLLOUT, Clock::now() + std::min(timeout, longest_connect)))
        fail_to_connect(daemon, ETIMEDOUT);
      finish_connect(socket, daemon);
      return socket;
    } catch (const Error&) {
      if (i + 1 == endpoints.size()) throw;
    }
  }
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

std::vector<size_t> wait_for_any(const std::vector<Watch>& watches, Clock::time_point deadline) {
  check_for_interruption();
  std::vector<pollfd> states;
  states.reserve(watches.size());
  for (const Watch& watch : watches)
    states.push_back(
        {watch.socket->get(), static_cast<short>(watch.for_writing ? POLLOUT : POLLIN), 0});
  poll(states.data(), states.size(), slice_until(deadline));
  std::vector<size_t> ready;
  for (size_t i = 0; i < states.size(); ++i) {
    if (states[i].revents != 0) ready.push_back(i);
  }
  return ready;
}

void pause_for(Milliseconds time) {
  for (; time.count() > 0; time -= interrupt_check_interval) {
    check_for_interruption();
    poll(nullptr, 0, static_cast<int>(std::min(time, interrupt_check_interval).count()));
  }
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
