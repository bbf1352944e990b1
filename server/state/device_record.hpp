#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <functional>

#include "protocol/ops/device_info.hpp"

namespace gpud::core::server {

/// A JSON file of what was learnt about one device, which holds for one driver and one release of
/// gpud. All of it can be learnt again, so no failure costs more than a warning.
class DeviceRecord {
 public:
  /// Gets the record's fields, unless they are out of date. It throws if they are damaged.
  using Take = std::function<void(const nlohmann::json&)>;

  DeviceRecord(const std::filesystem::path& folder, const DeviceInfo& device);

  void load(const Take& take) const;
  void save(const nlohmann::json& fields);

  /// The file's text, and the reverse.
  std::string dump(nlohmann::json fields) const;
  void read(const std::string& dumped, const Take& take) const;

 private:
  std::filesystem::path file_;
  std::string subject_;
  bool may_save_ = true;
};

}  // namespace gpud::core::server
