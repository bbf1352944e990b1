#pragma once

#include <string>

#include "base/error.hpp"

namespace gpud::core::server {

enum class LogLevel : uint8_t { debug, info, warning, error };
enum class LogFormat : uint8_t { text, json };

/// Logs go to standard error. `source` says which of the daemon's processes wrote a line.
void start_logging(const std::string& source, LogLevel threshold, LogFormat format);

/// Control characters are escaped, so that a driver's or a client's text stays on one line.
void write_log(LogLevel level, const std::string& line);

/// A warning that a stranger can cause. Past ten in a second, they are dropped.
void warn_sparingly(const std::string& line);

template <class... Parts>
void log(LogLevel level, const Parts&... parts) {
  write_log(level, text(parts...));
}

}  // namespace gpud::core::server
