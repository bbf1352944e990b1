#pragma once

// Where keys are written down; docs/security.md gives the formats. No error repeats a key.

#include <nlohmann/json_fwd.hpp>

#include <filesystem>

#include "protocol/transport/key.hpp"
#include "server/process/settings.hpp"

namespace gpud::core::server {

struct Grant {
  std::string name;
  Key key;
  bool allows_kernels;
};

/// Narrow enough to be safe in logs and metrics.
void check_key_name(const std::string& name);

std::filesystem::path stored_keys_path(const Settings& settings);

/// The whole document, which is checked; an empty one if there is no file.
nlohmann::json read_stored_keys(const Settings& settings);

struct KeySource {
  std::string name;
  std::filesystem::path file;  // empty for the variable
  std::function<std::vector<Grant>()> read;
};

/// The stored keys come first.
std::vector<KeySource> key_sources(const Settings& settings);

}  // namespace gpud::core::server
