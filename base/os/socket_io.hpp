#pragma once

#include <array>
#include <optional>

#include "base/bytes.hpp"

namespace gpud::core {

/// Bytes that are sent one after another.
class Pieces {
 public:
  static constexpr size_t capacity = 32;

  Pieces() = default;
  explicit Pieces(ConstBytes only) { add(only); }

  void add(ConstBytes piece) { pieces_.at(count_++) = piece; }
  const ConstBytes* begin() const { return pieces_.data(); }
  const ConstBytes* end() const { return pieces_.data() + count_; }

 private:
  std::array<ConstBytes, capacity> pieces_;
  size_t count_ = 0;
};

// These never block or raise SIGPIPE. They give the count of bytes, which may be 0, or nothing once
// the connection has ended.
std::optional<size_t> send_now(int socket, const Pieces& pieces);
std::optional<size_t> receive_now(int socket, MutableBytes bytes);

/// Ends the connection in both directions, and leaves the descriptor open.
void shut_down(int socket);

}  // namespace gpud::core
