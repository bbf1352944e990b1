#pragma once

#include <string>

namespace gpuctl {

/// Stops past what the library takes, which then refuses it.
std::string read_source(const std::string& path);

/// The backend that takes a file with that ending, or "".
std::string backend_for(const std::string& path);

}  // namespace gpuctl
