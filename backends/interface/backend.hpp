#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/interface/device.hpp"
#include "backends/interface/kernel_store.hpp"
#include "backends/interface/remedy.hpp"
#include "protocol/ops/device_info.hpp"

namespace gpud::core {

struct TestSwitches {
  bool minimal_devices = false;  // use only what the least capable device of the API has
  uint64_t group_size = 128;     // what such a device then allows; Vulkan guarantees this many
  bool validate = false;         // run under the API's validation layers; abort on a finding
};

/// What tells one card from another, whatever the API. A driver may give neither.
struct Hardware {
  std::string uuid;
  std::string pci_address;
};

struct FoundDevice {
  /// The same from run to run, and as far as the driver allows, unique within the backend.
  std::string identity;
  DeviceInfo info;  // without id and state, which are the supervisor's
  std::function<std::unique_ptr<Device>(KernelStore&)> open;  // the store outlives the device
  Hardware hardware;
  std::string remedy;  // a command for the note in `info`
};

/// A driver's 16-byte device UUID.
inline std::string uuid_text(const void* uuid) {
  const auto halves = load_unaligned<std::array<uint64_t, 2>>(uuid);
  return text(std::hex, halves[0], '-', halves[1]);
}

inline std::string pci_text(uint32_t domain, uint32_t bus, uint32_t device) {
  return text(std::hex, domain, ':', bus, ':', device);
}

/// What a backend module provides. Both methods throw an Error that tells a user what is missing.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The installed drivers, at least one, found without loading any.
  virtual std::vector<std::string> drivers() const = 0;

  /// Loads one driver and no other, so a process calls it once.
  virtual std::vector<FoundDevice> load(const std::string& driver,
                                        const TestSwitches& switches) const = 0;
};

}  // namespace gpud::core

/// The one symbol that a module exports.
extern "C" [[gnu::visibility("default")]] const gpud::core::Backend* gpud_backend();
