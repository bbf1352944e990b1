// Who is using a daemon.

#include "client/library/api/boundary.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

struct gpud_usage_list {
  explicit gpud_usage_list(UsageList from) : list(std::move(from)) {
    for (const DeviceUsage& device : list.devices) {
      devices.push_back({device.id.c_str(), name_of(device.state), device.memory,
                         device.memory_in_use, device.load, device.queued_ops, device.restarts,
                         device.session_count, device.memory_free, device.uploaded,
                         device.downloaded});
      for (const SessionUsage& session : device.sessions) {
        sessions.push_back({device.id.c_str(), session.number, session.key.c_str(),
                            session.cipher.c_str(), session.peer.c_str(),
                            session.is_connected ? 1 : 0, session.memory, session.queued_ops,
                            session.seconds, session.owner.c_str(), session.op.c_str()});
      }
    }
  }

  UsageList list;
  std::vector<gpud_device_usage> devices;
  std::vector<gpud_session_usage> sessions;
};

gpud_status gpud_list_usage(gpud_server* server, gpud_usage_list** list) {
  return create(list, [&] { return required(server, "server")->server->list_usage(); });
}

void gpud_usage_list_free(gpud_usage_list* list) {
  delete list;
}

const gpud_device_usage* gpud_usage_list_device(const gpud_usage_list* list, size_t index) {
  return list && index < list->devices.size() ? &list->devices[index] : nullptr;
}

const gpud_session_usage* gpud_usage_list_session(const gpud_usage_list* list, size_t index) {
  return list && index < list->sessions.size() ? &list->sessions[index] : nullptr;
}
