#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/bytes.hpp"
#include "base/os/environment.hpp"
#include "protocol/transport/key.hpp"

struct ssl_st;

namespace gpud::core {

/// One side of TLS 1.3 with a pre-shared key, on a socket that outlives it. It never blocks.
class Tls {
 public:
  using FindKey = std::function<std::optional<Key>(const std::string& id)>;
  enum class Handshake : uint8_t { done, needs_input, needs_room, refused, cut };

  /// AES is chosen only if both sides are quick at it, and otherwise ChaCha20.
  static std::unique_ptr<Tls> client(int socket, const Key& key,
                                     bool has_aes = has_aes_instructions());
  static std::unique_ptr<Tls> server(int socket, FindKey find_key,
                                     bool has_aes = has_aes_instructions());

  /// Goes as far as it can. `done` means that the peer has proved that it holds the key.
  Handshake shake_hands();

  std::string cipher() const;

  /// As send_now and receive_now, for at most one record.
  std::optional<size_t> send(ConstBytes bytes);
  std::optional<size_t> receive(MutableBytes bytes);

 private:
  struct Callbacks;

  Tls(int socket, FindKey find_key, bool has_aes);
  std::optional<size_t> count_of(int result);

  int socket_;
  FindKey find_key_;
  std::string id_;  // a client's
  bool was_cut_ = false;
  bool is_corrupt_ = false;
  std::shared_ptr<ssl_st> ssl_;
};

}  // namespace gpud::core
