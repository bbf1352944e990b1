#include "support/sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <system_error>
#include <utility>

namespace gpud::test {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

sockaddr_in loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Descriptor without_delay(int socket) {
  const int on = 1;
  checked(setsockopt(checked(socket), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  return Descriptor(socket);
}

Descriptor new_socket() {
  return without_delay(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

}  // namespace

Listener::Listener() : socket_(new_socket()) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  checked(bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size));
  checked(listen(socket_.get(), 8));
  checked(getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size));
  port_ = ntohs(address.sin_port);
}

Descriptor Listener::accept() const {
  pollfd state{socket_.get(), POLLIN, 0};
  if (poll(&state, 1, 60000) == 0) throw std::runtime_error("nobody connected for a minute");
  return without_delay(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

Descriptor connect_to(uint16_t port) {
  Descriptor socket = new_socket();
  const sockaddr_in address = loopback(port);
  checked(connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address));
  return socket;
}

bool send_all(const Descriptor& socket, const void* data, size_t size) {
  return std::cmp_equal(send(socket.get(), data, size, MSG_NOSIGNAL), size);
}

bool receive_all(const Descriptor& socket, void* data, size_t size) {
  return std::cmp_equal(recv(socket.get(), data, size, MSG_WAITALL), size);
}

}  // namespace gpud::test
