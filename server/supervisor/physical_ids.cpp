#include "server/supervisor/physical_ids.hpp"

namespace gpud::core::server {

void assign_physical_ids(std::vector<DeviceInfo>& devices, const std::vector<Hardware>& hardware) {
  const auto is_one_card = [&](size_t a, size_t b) {
    if (!hardware[a].pci_address.empty() && !hardware[b].pci_address.empty()) {
      return hardware[a].pci_address == hardware[b].pci_address;
    }
    // Some drivers give every card of a model the same UUID.
    const bool is_one_driver = backend_of(devices[a].id) == backend_of(devices[b].id) &&
                               devices[a].driver == devices[b].driver;
    return !hardware[a].uuid.empty() && hardware[a].uuid == hardware[b].uuid && !is_one_driver;
  };
  int cards = 0;
  for (size_t next = 0; next < devices.size(); ++next) {
    std::string& id = devices[next].physical_id;
    if (devices[next].kind >= DeviceKind::cpu) id = "cpu";
    for (size_t earlier = 0; earlier < next && id.empty(); ++earlier) {
      if (is_one_card(earlier, next)) id = devices[earlier].physical_id;
    }
    if (id.empty()) id = text("gpu", cards++);
  }
}

std::string backend_of(const std::string& device_id) {
  return device_id.substr(0, device_id.find(':'));
}

}  // namespace gpud::core::server
