#include "server/state/state_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <tuple>

#include "base/bytes.hpp"

namespace gpud::core::server {

namespace {

namespace fs = std::filesystem;

fs::path write_draft(const fs::path& path, std::string_view contents) {
  fs::create_directories(path.parent_path());
  fs::path draft = text(path.string(), '.', getpid());
  std::ofstream file(draft, std::ios::binary);
  file << contents;
  file.close();
  if (!file) {
    const std::string cause = system_message(errno);
    fs::remove(draft);
    fail(ErrorKind::unavailable, "cannot write ", path, ": ", cause);
  }
  return draft;
}

}  // namespace

std::string file_name_of(const DeviceInfo& device) {
  std::string name = device.id;
  std::ranges::replace(name, ':', '-');
  return name;
}

void replace_file(const fs::path& path, std::string_view contents) {
  fs::rename(write_draft(path, contents), path);
}

void replace_file_durably(const fs::path& path, std::string_view contents) {
  const fs::path draft = write_draft(path, contents);
  const Descriptor file(open(draft.c_str(), O_RDONLY | O_CLOEXEC));
  const Descriptor folder(open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  struct stat owner{};
  const bool is_given = geteuid() != 0 || (fstat(folder.get(), &owner) == 0 &&
                                           fchown(file.get(), owner.st_uid, -1) == 0);
  if (!is_given || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 || fsync(file.get()) != 0) {
    const std::string cause = system_message(errno);
    fs::remove(draft);
    fail(ErrorKind::unavailable, "cannot write ", path, ": ", cause);
  }
  fs::rename(draft, path);
  fsync(folder.get());
}

std::string read_small_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents(mebibyte + 1, '\0');
  contents.resize(file.read(contents.data(), std::ssize(contents)).gcount());
  if (contents.size() > mebibyte) fail(ErrorKind::invalid, path.string(), " is larger than 1 MiB");
  if (!file.eof())
    fail(ErrorKind::invalid, "cannot read ", path.string(), ": ", system_message(errno));
  return contents.substr(contents.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

Descriptor lock_file(const fs::path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  while (!file || flock(file.get(), LOCK_EX) != 0) {
    if (!file || errno != EINTR)
      fail(ErrorKind::unavailable, "cannot lock ", path, ": ", system_message(errno));
  }
  return file;
}

uint64_t evict_files(const fs::path& folder, uint64_t target, uint64_t block_size) {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  uint64_t used = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code gone;
    const uint64_t size = round_up<uint64_t>(entry.file_size(gone), block_size);
    if (gone) continue;
    files.emplace_back(entry.last_write_time(gone), size, entry.path());
    used += size;
  }
  std::ranges::sort(files);
  for (const auto& [time, size, path] : files) {
    if (used <= target) break;
    fs::remove(path);
    used -= size;
  }
  return used;
}

}  // namespace gpud::core::server
