#include "protocol/transport/stream.hpp"

namespace gpud::core {

std::optional<size_t> Stream::send(const Pieces& pieces) {
  const std::optional<size_t> count =
      tls_ ? send_securely(pieces) : send_now(socket_.get(), pieces);
  if (traffic_) traffic_->sent += count.value_or(0);
  return count;
}

std::optional<size_t> Stream::send_securely(const Pieces& pieces) {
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
  const std::optional<size_t> count =
      tls_ ? receive_securely(bytes) : receive_now(socket_.get(), bytes);
  if (traffic_) traffic_->received += count.value_or(0);
  return count;
}

std::optional<size_t> Stream::receive_securely(MutableBytes bytes) {
  size_t total = 0;
  while (total < bytes.size) {
    const std::optional<size_t> count = tls_->receive({bytes.data + total, bytes.size - total});
    if (count.value_or(0) == 0) return total > 0 ? total : count;
    total += *count;
  }
  return total;
}

}  // namespace gpud::core
