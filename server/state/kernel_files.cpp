#include "server/state/kernel_files.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/content_hash.hpp"
#include "server/process/log.hpp"
#include "server/state/state_files.hpp"

namespace gpud::core::server {
namespace {

namespace fs = std::filesystem;

constexpr int kernel_format = 1;
constexpr size_t digest_length = 32;

std::string digest(std::string_view bytes) {
  return hash_of({reinterpret_cast<const std::byte*>(bytes.data()), bytes.size()}).to_string();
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
  evict_files(folder_, capacity_ - room_);
}

}  // namespace gpud::core::server
