#pragma once

// The bytes that open a connection; gpud.capnp gives the layout.

#include <array>
#include <string>
#include <string_view>

#include "protocol/bytes.hpp"

namespace gpud::core {

constexpr uint16_t protocol_version = 1;

using PrefaceBytes = std::array<std::byte, 32>;

/// Throws `invalid` unless it could name a device.
void check_device_name(std::string_view device);

/// An empty `device` asks for a control connection.
PrefaceBytes encode_preface(std::string_view device);

/// Whether a preface can start with these bytes.
bool may_begin_preface(ConstBytes bytes);

/// The device that the preface asks for. Throws `protocol` errors.
std::string decode_preface(const PrefaceBytes& bytes);

/// Throws a `protocol` error that names both versions unless they can talk to each other.
void check_versions(uint16_t client, uint16_t daemon);

}  // namespace gpud::core
