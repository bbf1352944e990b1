#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpud::core::server {

constexpr int64_t config_format = 1;

struct ConfigEntry {
  std::string place;  // "FILE:LINE"
  std::string name;   // with dashes for underscores
  std::optional<bool> flag;
  std::vector<std::string> values;  // if it is no flag
};

/// All but the version. Throws `invalid`, with the place.
std::vector<ConfigEntry> read_config_file(const std::string& path);

}  // namespace gpud::core::server
