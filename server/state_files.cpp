#include "server/state_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "protocol/error.hpp"

namespace gpud::core::server {

std::string file_name_of(const DeviceInfo& device) {
  std::string name = device.id;
  std::ranges::replace(name, ':', '-');
  return name;
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  std::filesystem::create_directories(path.parent_path());
  const std::string draft = text(path.string(), '.', getpid());
  std::ofstream file(draft, std::ios::binary);
  file << contents;
  file.close();
  if (!file) {
    std::filesystem::remove(draft);
    fail(ErrorKind::unavailable, "cannot write ", path);
  }
  std::filesystem::rename(draft, path);
}

}  // namespace gpud::core::server
