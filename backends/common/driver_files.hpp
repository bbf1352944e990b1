#pragma once

// Finding the files that name installed drivers, as the OpenCL and Vulkan loaders do.

#include <string>
#include <string_view>
#include <vector>

namespace gpud::core {

/// The variable's value, or `fallback` if it is unset or empty.
std::string environment_or(const char* name, const std::string& fallback);

/// The entries of a colon-separated list.
std::vector<std::string> split_paths(const std::string& list);

/// The files ending in `extension` in a folder, sorted. Nothing if it cannot be read.
std::vector<std::string> files_in(const std::string& folder, std::string_view extension);

}  // namespace gpud::core
