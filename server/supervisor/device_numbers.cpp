#include "server/supervisor/device_numbers.hpp"

#include <nlohmann/json.hpp>

#include <fstream>
#include <set>

#include "server/process/log.hpp"
#include "server/state/state_files.hpp"

namespace gpud::core::server {
namespace {

constexpr int format_version = 1;

std::set<int> numbers_in(const std::map<std::string, int>& devices) {
  std::set<int> numbers;
  for (const auto& [identity, number] : devices) numbers.insert(number);
  return numbers;
}

}  // namespace

DeviceNumbers::DeviceNumbers(const std::filesystem::path& state_dir)
    : file_(state_dir / "devices.json") {
  try {
    load();
  } catch (const std::exception& exception) {
    numbers_.clear();
    log(LogLevel::warning, "numbering devices afresh, since ", file_,
        " cannot be used: ", exception.what());
  }
}

std::optional<int> DeviceNumbers::find(const std::string& backend,
                                       const std::string& identity) const {
  if (!numbers_.contains(backend) || !numbers_.at(backend).contains(identity)) return std::nullopt;
  return numbers_.at(backend).at(identity);
}

int DeviceNumbers::assign(const std::string& backend, const std::string& identity) {
  const std::set<int> used = numbers_in(numbers_[backend]);
  int number = 0;
  while (used.contains(number)) ++number;
  numbers_[backend][identity] = number;
  try {
    if (may_save_) save();
  } catch (const std::exception& exception) {
    may_save_ = false;
    log(LogLevel::warning, "device ids will not be remembered: ", exception.what());
  }
  return number;
}

void DeviceNumbers::load() {
  std::ifstream file(file_);
  if (!file) return;
  const auto stored = nlohmann::json::parse(file);
  if (const int version = stored.at("version"); version > format_version) {
    may_save_ = false;
    fail(ErrorKind::unsupported, "its version, ", version, ", is from a newer gpud");
  }
  stored.at("devices").get_to(numbers_);
  for (const auto& [backend, devices] : numbers_) {
    const std::set<int> numbers = numbers_in(devices);
    if (numbers.size() != devices.size() || numbers.lower_bound(0) != numbers.begin()) {
      fail(ErrorKind::invalid, "its ", backend, " numbers repeat or are negative");
    }
  }
}

void DeviceNumbers::save() const {
  replace_file(file_,
               nlohmann::json{{"version", format_version}, {"devices", numbers_}}.dump(2) + '\n');
}

}  // namespace gpud::core::server
