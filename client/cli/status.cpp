// gpuctl status

#include "status.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <iostream>

#include "commands.hpp"

namespace gpuctl {
namespace {

void print_usage(const gpud::UsageList& usage) {
  using std::to_string;
  Table devices{{"DEVICE", "STATE", "SESSIONS", "MEMORY", "FREE", "LOAD", "QUEUED", "RESTARTS"}};
  for (const gpud::DeviceUsage& device : usage.devices) {
    devices.push_back({device.id, device.state, to_string(device.session_count),
                       format_bytes(device.memory_in_use) + " of " + format_bytes(device.memory),
                       format_bytes(device.memory_free),
                       to_string(std::lround(100 * device.load)) + '%',
                       to_string(device.queued_ops), to_string(device.restarts)});
  }
  print_table(devices);
  if (usage.sessions.empty()) return;

  Table sessions{{"DEVICE", "SESSION", "OWNER", "PEER", "MEMORY", "QUEUED", "AGE"}};
  for (const gpud::SessionUsage& session : usage.sessions) {
    sessions.push_back({session.device, to_string(session.number), session.owner,
                        session.peer + (session.is_connected ? "" : " (dropped)"),
                        format_bytes(session.memory), to_string(session.queued_ops),
                        to_string(std::lround(session.seconds)) + " s"});
  }
  std::cout << '\n';
  print_table(sessions);
}

}  // namespace

Json empty_status() {
  return {{"devices", Json::array()}, {"sessions", Json::array()}};
}

void add_usage(Json& all, const std::string& server, const gpud::UsageList& usage) {
  for (const gpud::DeviceUsage& device : usage.devices) {
    all["devices"].push_back({{"id", device.id},
                              {"server", server},
                              {"state", device.state},
                              {"session_count", device.session_count},
                              {"memory_in_use_bytes", device.memory_in_use},
                              {"memory_bytes", device.memory},
                              {"memory_free_bytes", device.memory_free},
                              {"load", device.load},
                              {"queued_ops", device.queued_ops},
                              {"restarts", device.restarts},
                              {"uploaded_bytes", device.uploaded},
                              {"downloaded_bytes", device.downloaded}});
  }
  for (const gpud::SessionUsage& session : usage.sessions) {
    all["sessions"].push_back({{"device", session.device},
                               {"server", server},
                               {"number", session.number},
                               {"owner", session.owner},
                               {"key", session.key},
                               {"cipher", session.cipher},
                               {"peer", session.peer},
                               {"is_connected", session.is_connected},
                               {"memory_bytes", session.memory},
                               {"queued_ops", session.queued_ops},
                               {"seconds", session.seconds},
                               {"op", session.op}});
  }
}

void show_status(const Common& common) {
  Json all = empty_status();
  const char* gap = "";
  const std::vector<gpud::Server> servers = common.open_each();
  for (const gpud::Server& server : servers) {
    const gpud::UsageList usage = server.list_usage();
    add_usage(all, server.address(), usage);
    if (common.json) continue;
    if (servers.size() > 1)
      std::cout << std::exchange(gap, "\n") << printable(server.address()) << '\n';
    print_usage(usage);
  }
  if (common.json) print_json(all);
}

}  // namespace gpuctl
