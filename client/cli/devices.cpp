// gpuctl devices

#include <nlohmann/json.hpp>

#include <iostream>

#include "commands.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

struct Listing {
  std::string server;
  gpud::DeviceList list;
};

std::vector<std::string> dtype_names(const gpud::DeviceInfo& device, bool supported) {
  std::vector<std::string> names;
  for (const gpud::DType dtype : gpud::all_dtypes()) {
    if (device.supports(dtype) == supported) names.emplace_back(gpud::name_of(dtype));
  }
  return names;
}

Json to_json(const std::vector<Listing>& listings) {
  Json all{{"devices", Json::array()}, {"unavailable", Json::array()}};
  for (const auto& [server, list] : listings) {
    for (const gpud::DeviceInfo& device : list.devices) {
      all["devices"].push_back({{"id", device.id},
                                {"state", device.state},
                                {"reason", device.reason},
                                {"name", device.name},
                                {"vendor", device.vendor},
                                {"driver", device.driver},
                                {"kind", device.kind},
                                {"memory_bytes", device.memory},
                                {"max_allocation_bytes", device.max_allocation},
                                {"dtypes", dtype_names(device, true)},
                                {"is_tuning", device.is_tuning},
                                {"kernels", device.kernels},
                                {"note", device.note},
                                {"server", server}});
    }
    for (const gpud::Unavailable& entry : list.unavailable) {
      all["unavailable"].push_back({{"backend", entry.backend},
                                    {"driver", entry.driver},
                                    {"reason", entry.reason},
                                    {"server", server}});
    }
  }
  return all;
}

void print(const gpud::DeviceList& list) {
  Table devices{{"ID", "STATE", "KIND", "MEMORY", "DTYPES", "NAME"}};
  Table problems;
  Table notes;
  for (const gpud::DeviceInfo& device : list.devices) {
    const std::vector<std::string> missing = dtype_names(device, false);
    devices.push_back({device.id, device.state, device.kind, format_bytes(device.memory),
                       missing.empty() ? "all" : "all but " + join(missing, ", "), device.name});
    if (!device.reason.empty()) problems.push_back({"  " + device.id, device.reason});
    if (!device.note.empty()) notes.push_back({"  " + device.id, device.note});
    if (device.is_tuning)
      notes.push_back({"  " + device.id, "it is being tuned, so later sessions may be faster"});
  }
  for (const gpud::Unavailable& entry : list.unavailable) {
    problems.push_back(
        {"  " + entry.backend, (entry.driver.empty() ? "" : entry.driver + ": ") + entry.reason});
  }
  print_table(devices);
  if (!problems.empty()) std::cout << "\nUnavailable:\n";
  print_table(problems);
  if (!notes.empty()) std::cout << "\nNotes:\n";
  print_table(notes);
}

}  // namespace

void list_devices(const Common& common) {
  std::vector<Listing> listings;
  for (const std::string& address : common.addresses) {
    const gpud::Server server = common.open(address);
    listings.push_back({server.address(), server.list_devices()});
  }
  if (common.json) {
    print_json(to_json(listings));
    return;
  }
  for (const Listing& listing : listings) {
    if (&listing != listings.data()) std::cout << '\n';
    if (listings.size() > 1) std::cout << printable(listing.server) << '\n';
    print(listing.list);
  }
}

}  // namespace gpuctl
