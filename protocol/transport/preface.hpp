#pragma once

// The bytes that open a connection; gpud.capnp gives the layout.

#include <array>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "protocol/wire/version.hpp"

namespace gpud::core {

using PrefaceBytes = std::array<std::byte, 32>;

/// Throws `invalid` unless it could name a device.
void check_device_name(std::string_view device);

struct Preface {
  std::string device;  // empty for a control connection
  bool is_secure = false;
  bool asks_for_kernels = false;

  /// Whether the key's id follows, in the clear, so that the connection can be given to a worker of
  /// that key's before any handshake.
  bool names_key() const { return is_secure && asks_for_kernels; }
};

PrefaceBytes encode_preface(const Preface& preface);

/// Even one of another version says so in the same place.
bool asks_for_tls(const PrefaceBytes& bytes);

/// Whether a preface can start with these bytes.
bool may_begin_preface(ConstBytes bytes);

/// Throws `protocol` errors.
Preface decode_preface(const PrefaceBytes& bytes);

/// Throws a `protocol` error that names both versions unless they can talk to each other.
void check_versions(uint16_t client, uint16_t daemon);

}  // namespace gpud::core
