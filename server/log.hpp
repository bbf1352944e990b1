#pragma once

#include <string>

#include "protocol/error.hpp"

namespace gpud::core::server {

enum class LogLevel : uint8_t { debug, info, warning, error };

/// Logs go to standard error. `source` says which of the daemon's processes wrote a line.
void start_logging(const std::string& source, LogLevel threshold);

/// Control characters are replaced, so that a driver's or a client's text stays on one line.
void write_log(LogLevel level, std::string line);

template <class... Parts>
void log(LogLevel level, const Parts&... parts) {
  write_log(level, text(parts...));
}

}  // namespace gpud::core::server
