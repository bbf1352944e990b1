#include "protocol/transport/stream.hpp"

namespace gpud::core {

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
