#include "server/state/device_record.hpp"

#include <nlohmann/json.hpp>

#include <fstream>

#include "server/process/log.hpp"
#include "server/state/state_files.hpp"

namespace gpud::core::server {
namespace {

constexpr int record_format = 1;

}  // namespace

DeviceRecord::DeviceRecord(const std::filesystem::path& folder, const DeviceInfo& device)
    : file_(folder / (file_name_of(device) + ".json")),
      subject_(text(device.name, ", ", device.driver, ", gpud " GPUD_VERSION)) {}

void DeviceRecord::load(const Take& take) const {
  const std::ifstream file(file_);
  try {
    if (file) read(text(file.rdbuf()), take);
  } catch (const std::exception& exception) {
    log(LogLevel::warning, "starting afresh, since ", file_, " cannot be used: ", exception.what());
  }
}

void DeviceRecord::save(const nlohmann::json& fields) {
  try {
    if (may_save_) replace_file(file_, dump(fields));
  } catch (const std::exception& exception) {
    may_save_ = false;
    log(LogLevel::warning, file_, " will be worked out again after a restart: ", exception.what());
  }
}

std::string DeviceRecord::dump(nlohmann::json fields) const {
  fields["version"] = record_format;
  fields["device"] = subject_;
  return fields.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

void DeviceRecord::read(const std::string& dumped, const Take& take) const {
  const auto stored = nlohmann::json::parse(dumped);
  // A name that is not UTF-8 was mended on its way into the file.
  const auto own = nlohmann::json::parse(dump({}));
  if (stored.at("version") == own["version"] && stored.at("device") == own["device"]) take(stored);
}

}  // namespace gpud::core::server
