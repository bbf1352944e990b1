#include "base/os/offload_log.hpp"

#include <algorithm>

#include "base/os/environment.hpp"
#include "base/os/files.hpp"

namespace gpud::core {
namespace {

std::string offload_log_path() {
  return environment_variable("GPUD_OFFLOAD_LOG");
}

}  // namespace

bool has_offload_log() {
  return !offload_log_path().empty();
}

void add_to_offload_log(std::string line) {
  const std::string path = offload_log_path();
  if (path.empty()) return;
  std::replace(line.begin(), line.end(), '\n', ' ');
  if (const File file = open_file(path, FileUse::append))
    std::fprintf(file.get(), "%s\n", line.c_str());
}

}  // namespace gpud::core
