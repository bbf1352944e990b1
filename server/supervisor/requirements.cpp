#include "server/supervisor/requirements.hpp"

#include <algorithm>

#include "server/supervisor/physical_ids.hpp"

namespace gpud::core::server {
namespace {

/// An empty `wanted` is any device. A software device is no stand-in for a backend's GPU.
bool is_wanted(const std::string& wanted, const DeviceInfo& device) {
  if (wanted == "gpu") return device.kind < DeviceKind::cpu;
  return wanted.empty() || wanted == device.id ||
         (wanted == backend_of(device.id) && device.kind != DeviceKind::software);
}

std::string causes_for(const std::string& wanted, const DeviceList& list) {
  const auto concerns = [&](const std::string& backend) {
    return wanted.empty() || wanted == "gpu" || backend_of(wanted) == backend;
  };
  std::string causes;
  for (const DeviceInfo& device : list.devices) {
    if (is_wanted(wanted, device)) {
      causes += text("; ", device.id, " is ", name_of(device.state), ": ", device.reason);
    } else if (device.kind == DeviceKind::software && concerns(backend_of(device.id))) {
      causes += text("; ", device.id, " is software");
    }
  }
  for (const UnavailableBackend& entry : list.unavailable) {
    if (concerns(entry.backend)) causes += text("; ", entry.backend, ": ", entry.reason);
  }
  return causes;
}

}  // namespace

bool looks_for(const Settings& settings, const std::string& backend) {
  return std::ranges::count(settings.backends, backend) > 0 &&
         (settings.devices.empty() ||
          std::ranges::count(settings.devices, backend, backend_of) > 0);
}

bool serves(const Settings& settings, const std::string& device_id) {
  const auto names_it = [&](const std::string& chosen) {
    return chosen == device_id || chosen == backend_of(device_id);
  };
  return settings.devices.empty() || std::ranges::any_of(settings.devices, names_it);
}

std::optional<std::string> unmet_requirement(const DeviceList& list, const Settings& settings) {
  std::vector<std::string> all = settings.required;
  all.emplace_back();
  for (const std::string& wanted : all) {
    const auto meets = [&](const DeviceInfo& device) {
      return device.state == DeviceState::ready && is_wanted(wanted, device);
    };
    if (std::ranges::any_of(list.devices, meets)) continue;
    return (wanted.empty() ? "no device is ready" : "--require " + wanted + " is not met") +
           causes_for(wanted, list);
  }
  return std::nullopt;
}

}  // namespace gpud::core::server
