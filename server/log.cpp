#include "server/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>

namespace gpud::core::server {
namespace {

spdlog::level::level_enum to_spdlog(LogLevel level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

}  // namespace

void start_logging(const std::string& source, LogLevel threshold) {
  spdlog::set_default_logger(spdlog::stderr_color_mt(source));
  spdlog::set_level(to_spdlog(threshold));
}

void write_log(LogLevel level, std::string line) {
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
  spdlog::default_logger_raw()->log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace gpud::core::server
