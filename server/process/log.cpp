#include "server/process/log.hpp"

#include <nlohmann/json.hpp>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

namespace gpud::core::server {
namespace {

LogFormat log_format = LogFormat::text;

spdlog::level::level_enum to_spdlog(LogLevel level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

/// JSON's escapes leave only printable ASCII. Text needs none for its quotes.
std::string escaped(const std::string& line) {
  std::string quoted =
      nlohmann::json(line).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  if (log_format == LogFormat::json) return quoted;
  std::string bare;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\') {
      ++i;
      if (quoted[i] != '"') bare += '\\';
    }
    bare += quoted[i];
  }
  return bare;
}

}  // namespace

void start_logging(const std::string& source, LogLevel threshold, LogFormat format) {
  log_format = format;
  spdlog::set_default_logger(spdlog::stderr_color_mt(source));
  spdlog::set_level(to_spdlog(threshold));
  if (format == LogFormat::json) {
    spdlog::set_pattern(
        R"({"time": "%Y-%m-%dT%H:%M:%S.%eZ", "level": "%l", "source": "%n", "message": %v})",
        spdlog::pattern_time_type::utc);
  }
}

void write_log(LogLevel level, const std::string& line) {
  spdlog::logger& logger = *spdlog::default_logger_raw();
  if (logger.should_log(to_spdlog(level)))
    logger.log(to_spdlog(level), spdlog::string_view_t(escaped(line)));
}

void warn_sparingly(const std::string& line) {
  constexpr int most = 10;
  thread_local std::time_t second = 0;
  thread_local int count = 0;
  if (const std::time_t now = std::time(nullptr); std::exchange(second, now) != now) count = 0;
  if (++count <= most)
    write_log(LogLevel::warning, count < most ? line : line + " (more may be left out)");
}

}  // namespace gpud::core::server
