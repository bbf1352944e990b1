#include "server/io/peer.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include <cstring>
#include <fstream>
#include <iomanip>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "protocol/transport/address.hpp"

namespace gpud::core::server {
namespace {

/// One end of a TCP connection, in network byte order. An IPv4 address is mapped into IPv6.
struct TcpEnd {
  bool is_v4() const { return IN6_IS_ADDR_V4MAPPED(&address); }
  bool is_loopback() const {
    return is_v4() ? address.s6_addr[12] == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&address);
  }

  /// The address in its own family.
  ConstBytes bytes() const {
    const size_t skipped = is_v4() ? sizeof address - sizeof(in_addr) : 0;
    return {reinterpret_cast<const std::byte*>(&address) + skipped, sizeof address - skipped};
  }

  std::string host() const {
    std::array<char, INET6_ADDRSTRLEN> written{};
    return inet_ntop(is_v4() ? AF_INET : AF_INET6, bytes().data, written.data(), written.size());
  }

  in6_addr address{};
  uint16_t port = 0;
};

/// `query` is getpeername or getsockname. Nothing for a local socket, or if the peer has left.
std::optional<TcpEnd> tcp_end_of(const Descriptor& socket, decltype(&getpeername) query) {
  sockaddr_in6 name{};
  socklen_t size = sizeof name;
  if (query(socket.get(), reinterpret_cast<sockaddr*>(&name), &size) != 0) return std::nullopt;
  if (name.sin6_family == AF_INET6) return TcpEnd{name.sin6_addr, name.sin6_port};
  if (name.sin6_family != AF_INET) return std::nullopt;
  const auto v4 = load_unaligned<sockaddr_in>(&name);
  TcpEnd end{.port = v4.sin_port};
  end.address.s6_addr32[2] = htonl(0xffff);
  end.address.s6_addr32[3] = v4.sin_addr.s_addr;
  return end;
}

// The next two find the client's own socket, and give its user. One that has been closed has no
// inode, and would pass for root's.

std::optional<uid_t> user_by_sock_diag(const TcpEnd& client, const TcpEnd& daemon) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST}, {}};
  request.body.sdiag_family = client.is_v4() ? AF_INET : AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  id = {.idiag_sport = client.port,
        .idiag_dport = daemon.port,
        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::memcpy(id.idiag_src, client.bytes().data, client.bytes().size);
  std::memcpy(id.idiag_dst, daemon.bytes().data, daemon.bytes().size);

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (send(kernel.get(), &request, sizeof request, 0) < 0 ||
      recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT) < 0 ||
      reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
    return std::nullopt;
  // With no such connection, the kernel answers with whatever listens on the client's port.
  if (reply.body.id.idiag_dport != daemon.port || reply.body.idiag_inode == 0) return std::nullopt;
  return reply.body.idiag_uid;
}

/// Slower, since it lists every socket. gVisor and some boards' kernels have only this.
std::optional<uid_t> user_by_proc(const TcpEnd& client, const TcpEnd& daemon) {
  const auto as_listed = [](const TcpEnd& end, size_t first_word) {
    std::ostringstream digits;
    digits << std::hex << std::uppercase << std::setfill('0');
    for (size_t i = first_word; i < 4; ++i) digits << std::setw(8) << end.address.s6_addr32[i];
    digits << ':' << std::setw(4) << ntohs(end.port);
    return digits.str();
  };
  for (const bool lists_v4 : {true, false}) {
    if (lists_v4 && !client.is_v4()) continue;
    const size_t first_word = lists_v4 ? 3 : 0;
    const std::string ends =
        text(' ', as_listed(client, first_word), ' ', as_listed(daemon, first_word));
    std::ifstream table(lists_v4 ? "/proc/net/tcp" : "/proc/net/tcp6");
    for (std::string line; std::getline(table, line);) {
      const size_t at = line.find(ends);
      if (at == std::string::npos) continue;
      std::string skipped;
      uid_t user = 0;
      uint64_t inode = 0;
      std::istringstream(line.substr(at + ends.size())) >> skipped >> skipped >> skipped >>
          skipped >> user >> skipped >> inode;
      if (inode != 0) return user;
    }
  }
  return std::nullopt;
}

std::optional<uid_t> user_of_local_socket(const Descriptor& socket) {
  constexpr auto no_peer = static_cast<uid_t>(-1);
  ucred peer{.uid = no_peer};
  socklen_t size = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.uid != no_peer ? std::optional(peer.uid) : std::nullopt;
}

/// What the kernel calls every user that this process's namespace has no number for.
uid_t unmapped_user() {
  static const uid_t number = [] {
    uid_t stated = 65534;
    std::ifstream("/proc/sys/kernel/overflowuid") >> stated;
    return stated;
  }();
  return number;
}

}  // namespace

bool is_local_socket(const Descriptor& socket) {
  return !tcp_end_of(socket, getsockname);
}

std::string peer_of(const Descriptor& socket) {
  if (const std::optional<TcpEnd> peer = tcp_end_of(socket, getpeername))
    return Address{peer->host(), ntohs(peer->port)}.to_string();
  return is_local_socket(socket) ? "local" : "a client that has left";
}

Owner keyless_owner_of(const Descriptor& socket) {
  const std::optional<TcpEnd> daemon = tcp_end_of(socket, getsockname);
  const std::optional<TcpEnd> client = tcp_end_of(socket, getpeername);
  std::optional<uid_t> user;
  if (!daemon) {
    user = user_of_local_socket(socket);
  } else if (client) {
    user = user_by_sock_diag(*client, *daemon);
    if (!user && !client->is_loopback()) return Owner::of_address(client->host());
    if (!user) user = user_by_proc(*client, *daemon);
  }
  return user && *user != unmapped_user() ? Owner::of_user(*user) : Owner();
}

}  // namespace gpud::core::server
