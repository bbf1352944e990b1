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

std::vector<std::string> feature_names(uint64_t bits) {
  std::vector<std::string> names;
  for (gpud_feature feature = 0; const char* name = gpud_feature_name(feature); ++feature) {
    if ((bits >> feature & 1U) != 0) names.emplace_back(name);
  }
  return names;
}

std::string describe_limits(const gpud::DeviceInfo& device) {
  std::vector<std::string> parts{format_bytes(device.max_allocation) + " a tensor"};
  if (device.max_binding > 0) parts.push_back(format_bytes(device.max_binding) + " a binding");
  if (device.max_group_size > 0) {
    parts.push_back(std::to_string(device.max_group_size) + " threads and " +
                    format_bytes(device.local_memory) + " a group");
  }
  return join(parts, ", ");
}

void print_details(const gpud::DeviceInfo& device) {
  const auto listed = [](const std::vector<std::string>& names) {
    return names.empty() ? "none" : join(names, ", ");
  };
  const std::vector<std::string> missing = dtype_names(device, false);
  Table rows{{"  vendor", device.vendor},
             {"  driver", device.driver},
             {"  limits", describe_limits(device)},
             {"  dtypes", missing.empty() ? "all" : "all but " + join(missing, ", ")},
             {"  advertised", listed(feature_names(device.advertised))},
             {"  verified", listed(feature_names(device.verified))}};
  if (device.withdrawn_count > 0) {
    rows.push_back({"  withdrawn", std::to_string(device.withdrawn_count) +
                                       " of its ops by dtype; see `gpuctl doctor`"});
  }
  if (!device.note.empty()) rows.push_back({"  note", device.note});
  if (device.is_tuning)
    rows.push_back({"  note", "it is being tuned, so later sessions may be faster"});
  std::cout << '\n' << printable(device.id) << '\n';
  print_table(rows);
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
                                {"max_binding_bytes", device.max_binding},
                                {"max_group_size", device.max_group_size},
                                {"local_memory_bytes", device.local_memory},
                                {"physical_id", device.physical_id},
                                {"dtypes", dtype_names(device, true)},
                                {"advertised", feature_names(device.advertised)},
                                {"verified", feature_names(device.verified)},
                                {"withdrawn_count", device.withdrawn_count},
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
  Table devices{{"ID", "STATE", "KIND", "PHYSICAL", "MEMORY", "NAME"}};
  Table problems;
  for (const gpud::DeviceInfo& device : list.devices) {
    devices.push_back({device.id, device.state, device.kind, device.physical_id,
                       format_bytes(device.memory), device.name});
    if (!device.reason.empty()) problems.push_back({"  " + device.id, device.reason});
  }
  for (const gpud::Unavailable& entry : list.unavailable) {
    problems.push_back(
        {"  " + entry.backend, (entry.driver.empty() ? "" : entry.driver + ": ") + entry.reason});
  }
  print_table(devices);
  for (const gpud::DeviceInfo& device : list.devices) print_details(device);
  if (!problems.empty()) std::cout << "\nUnavailable (`gpuctl doctor` has remedies):\n";
  print_table(problems);
}

}  // namespace

void list_devices(const Common& common) {
  std::vector<Listing> listings;
  for (const gpud::Server& server : common.open_each()) {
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
