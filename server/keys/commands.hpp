#pragma once

#include <optional>

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// `gpud key ...`, or `--share`, which adds a key only if there is none of that name.
struct KeyCommand {
  enum class Verb : uint8_t { add, share, list, revoke } verb{};
  std::string name;
  bool allows_kernels = false;
  std::string host;
  bool json = false;
};

/// Prints to standard output, the one place where a key is shown.
void run_key_command(const KeyCommand& command, const Settings& settings);

}  // namespace gpud::core::server
