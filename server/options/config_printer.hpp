#pragma once

#include "base/manuals/options.hpp"

namespace gpud::core::server {

/// Whether a configuration file may hold it.
bool is_setting(const CLI::Option& option);

bool is_path(const CLI::Option& option);

/// A configuration file with each setting and its meaning. Those that were not given are comments.
void print_config(const CLI::App& parsed);

}  // namespace gpud::core::server
