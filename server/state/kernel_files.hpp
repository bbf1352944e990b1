#pragma once

#include <filesystem>

#include "backends/interface/kernel_store.hpp"
#include "protocol/ops/device_info.hpp"

namespace gpud::core::server {

/// Keeps each kernel in a file of one folder, which several processes may share. A file is named by
/// a hash of all that the kernel depends on, and holds a checksum and then the driver's image.
class KernelFiles final : public KernelStore {
 public:
  /// The files take at most `capacity` bytes. With 0, the folder is left alone.
  KernelFiles(std::filesystem::path folder, uint64_t capacity, const DeviceInfo& device);

  std::optional<std::string> find(const std::string& source) override;
  void keep(const std::string& source, const std::function<std::string()>& image) override;

 private:
  std::filesystem::path path_of(const std::string& source) const;
  void write(const std::filesystem::path& path, const std::string& image);
  void make_room(uint64_t size);

  std::filesystem::path folder_;
  uint64_t capacity_;
  std::string salt_;
  uint64_t room_ = 0;  // bytes that may be written before the folder is measured again
  bool is_writable_ = true;
};

}  // namespace gpud::core::server
