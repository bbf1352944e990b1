#include "server/worker/kernel_files.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <tuple>
#include <vector>

#include "protocol/error.hpp"
#include "server/log.hpp"
#include "server/state_files.hpp"

namespace gpud::core::server {
namespace {

namespace fs = std::filesystem;

constexpr int kernel_format = 1;
constexpr size_t digest_length = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return text(std::hex, std::setfill('0'), std::setw(16), hash.high64, std::setw(16), hash.low64);
}

/// Covers the name too, so that a file copied over another is not taken for it.
std::string checksum(const fs::path& path, std::string_view image) {
  return digest(path.filename().string() + digest(image));
}

}  // namespace

KernelFiles::KernelFiles(fs::path folder, uint64_t capacity, const DeviceInfo& device)
    : folder_(std::move(folder)),
      capacity_(capacity),
      salt_(text(kernel_format, '\n', GPUD_VERSION, '\n', device.name, '\n', device.driver, '\n')) {
}

fs::path KernelFiles::path_of(const std::string& source) const {
  return folder_ / digest(salt_ + source);
}

std::optional<std::string> KernelFiles::find(const std::string& source) {
  const fs::path path = path_of(source);
  std::error_code error;
  if (fs::file_size(path, error) > capacity_) return std::nullopt;  // as it is after any error

  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string_view stored = contents.view();
  const std::string_view image = stored.substr(std::min(digest_length, stored.size()));
  if (!stored.starts_with(checksum(path, image))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return std::string(image);
}

void KernelFiles::keep(const std::string& source, const std::function<std::string()>& image) {
  if (capacity_ == 0 || !is_writable_) return;
  try {
    fs::create_directories(folder_);
    write(path_of(source), image());
  } catch (const std::exception& exception) {
    is_writable_ = false;
    log(LogLevel::warning, "kernels will be compiled again after a restart: ", exception.what());
  }
}

void KernelFiles::write(const fs::path& path, const std::string& image) {
  const uint64_t size = digest_length + image.size();
  if (image.empty() || size > capacity_) return;
  if (size > room_) make_room(size);
  room_ -= size;

  replace_file(path, checksum(path, image) + image);
}

/// Frees an eighth of the capacity, so that the folder is seldom listed. Taking no more than that
/// before looking again also bounds how far processes that share the folder can overshoot.
void KernelFiles::make_room(uint64_t size) {
  room_ = std::max(size, capacity_ / 8);
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  uint64_t used = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    std::error_code gone;
    const uint64_t file_size = entry.file_size(gone);
    if (gone) continue;
    files.emplace_back(entry.last_write_time(gone), file_size, entry.path());
    used += file_size;
  }
  std::ranges::sort(files);
  for (const auto& [time, file_size, path] : files) {
    if (used <= capacity_ - room_) break;
    fs::remove(path);
    used -= file_size;
  }
}

}  // namespace gpud::core::server
