#pragma once

#include <array>
#include <string>
#include <string_view>

namespace gpud::core {

/// What TLS takes, as gpud.capnp derives it from a key's text.
struct Key {
  static constexpr size_t id_size = 32;

  /// Throws `invalid`, without repeating the text, unless it is a key's.
  explicit Key(std::string_view written);

  std::array<unsigned char, 32> secret{};
  std::string id;  // it travels in the clear, and tells nothing of the secret
};

/// For quoting what may hold a key in the wrong place.
std::string without_keys(std::string_view words);

/// 160 random bits as text, for a key or a session.
std::string random_token();

}  // namespace gpud::core
