#include "server/device/open_device.hpp"

#include "server/device/host_budget.hpp"
#include "server/device/probe.hpp"
#include "server/io/channel.hpp"
#include "server/process/host_limits.hpp"
#include "server/state/state_files.hpp"

namespace gpud::core::server {
namespace {

FoundDevice find_assigned_device(const Settings& settings, const Assignment& assignment) {
  for (FoundDevice& device : find_devices(settings, assignment)) {
    if (device.identity != assignment.identity) continue;
    device.info.id = assignment.id;
    device.info.state = DeviceState::ready;
    return std::move(device);
  }
  fail(ErrorKind::unavailable, "its driver no longer lists it");
}

}  // namespace

OpenDevice::OpenDevice(const Settings& settings, const Assignment& assignment)
    : found_(find_assigned_device(settings, assignment)),
      kernels_(std::filesystem::path(settings.state_dir) / "kernels" / file_name_of(found_.info),
               settings.kernel_cache_mib * mebibyte, found_.info),
      info(found_.info),
      device(found_.open(kernels_)),
      limits(device->limits()),
      pool(
          *device, info, [] { send_notice(inherited_channel, {Notice::Topic::short_of_memory}); },
          uses_host_memory(info)
              ? std::make_unique<HostBudget>(assignment.ledger_file, host_memory_limit())
              : nullptr) {
  limits.max_binding = std::min(limits.max_binding, settings.max_binding);
}

}  // namespace gpud::core::server
