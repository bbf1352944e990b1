#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace gpud::core::server {

/// The N of each device's id, kept in devices.json so that an id names the same device after a
/// restart. A file that cannot be read or written costs a warning and nothing else.
class DeviceNumbers {
 public:
  explicit DeviceNumbers(const std::filesystem::path& state_dir);

  std::optional<int> find(const std::string& backend, const std::string& identity) const;

  /// Gives a new device the lowest number that its backend has never used.
  int assign(const std::string& backend, const std::string& identity);

 private:
  void load();
  void save() const;

  std::filesystem::path file_;
  bool may_save_ = true;
  std::map<std::string, std::map<std::string, int>> numbers_;  // by backend, then identity
};

}  // namespace gpud::core::server
