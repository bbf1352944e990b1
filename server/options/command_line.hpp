#pragma once

#include "server/keys/commands.hpp"

namespace gpud::core::server {

/// What the program was asked to do.
struct Invocation {
  Settings settings;
  Assignment assignment;                  // of a child
  std::optional<KeyCommand> key_command;  // it comes first
  bool serves = true;
  std::optional<int> exit_status;  // if help or a mistake was printed, and that is all
};

/// Flags outrank variables, and those the configuration file. Throws for a bad file.
Invocation read_command_line(const std::vector<std::string>& arguments);

}  // namespace gpud::core::server
