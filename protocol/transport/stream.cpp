#include "protocol/transport/stream.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace gpud::core {
namespace {

std::optional<size_t> count_of(ssize_t result) {
  if (result > 0) return static_cast<size_t>(result);
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return std::nullopt;
}

}  // namespace

std::optional<size_t> send_now(int socket, const Pieces& pieces) {
  std::array<iovec, Pieces::capacity> parts;
  msghdr message{};
  message.msg_iov = parts.data();
  for (const ConstBytes piece : pieces) {
    parts[message.msg_iovlen++] = {const_cast<std::byte*>(piece.data), piece.size};
  }
  return count_of(sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL));
}

std::optional<size_t> receive_now(int socket, MutableBytes bytes) {
  return count_of(recv(socket, bytes.data, bytes.size, MSG_DONTWAIT));
}

std::optional<size_t> Stream::send(const Pieces& pieces) {
  if (!tls_) return send_now(socket_.get(), pieces);
  size_t total = 0;
  for (const ConstBytes piece : pieces) {
    for (size_t sent = 0; sent < piece.size;) {
      const std::optional<size_t> count = tls_->send({piece.data + sent, piece.size - sent});
      if (count.value_or(0) == 0) return total > 0 ? total : count;
      sent += *count;
      total += *count;
    }
  }
  return total;
}

std::optional<size_t> Stream::receive(MutableBytes bytes) {
  if (!tls_) return receive_now(socket_.get(), bytes);
  size_t total = 0;
  while (total < bytes.size) {
    const std::optional<size_t> count = tls_->receive({bytes.data + total, bytes.size - total});
    if (count.value_or(0) == 0) return total > 0 ? total : count;
    total += *count;
  }
  return total;
}

}  // namespace gpud::core
