#include "base/os/tcp.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

namespace gpud::core {
namespace {

/// A host that has not answered by now is off, and its other addresses deserve a try.
constexpr Milliseconds longest_connect{10000};

using Found = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Found look_up(const Endpoint& address, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags;
  addrinfo* found = nullptr;
  const int status = getaddrinfo(address.host.c_str(), text(address.port).c_str(), &hints, &found);
  if (status == 0) return {found, freeaddrinfo};
  fail(ErrorKind::unavailable, "cannot find the host ", address.host, ": ", gai_strerror(status));
}

[[noreturn]] void fail_to_connect(const std::string& daemon, int error) {
  const std::string failure = text("cannot connect to ", daemon, ": ", system_message(error));
  if (error != ECONNREFUSED) fail(ErrorKind::unavailable, failure);
  throw Refused(ErrorKind::unavailable, failure + "; start gpud there, or use the address 'local'");
}

}  // namespace

std::vector<Endpoint> resolve(const Endpoint& address) {
  std::vector<Endpoint> endpoints;
  const Found found = look_up(address, 0);
  for (const addrinfo* entry = found.get(); entry; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(), nullptr, 0,
                NI_NUMERICHOST);
    const auto is_same = [&](const Endpoint& other) { return other.host == host.data(); };
    if (std::none_of(endpoints.begin(), endpoints.end(), is_same))
      endpoints.push_back({host.data(), address.port});
  }
  return endpoints;
}

Descriptor begin_connect(const Endpoint& endpoint, const std::string& daemon) {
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

Descriptor connect_to(const std::vector<Endpoint>& endpoints, const std::string& daemon,
                      Milliseconds timeout) {
  for (size_t i = 0;; ++i) {
    try {
      Descriptor socket = begin_connect(endpoints.at(i), daemon);
      if (!wait_for_room(socket, Clock::now() + std::min(timeout, longest_connect)))
        fail_to_connect(daemon, ETIMEDOUT);
      finish_connect(socket, daemon);
      return socket;
    } catch (const Error&) {
      if (i + 1 == endpoints.size()) throw;
    }
  }
}

}  // namespace gpud::core
