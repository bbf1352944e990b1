// Servers, device lists and sessions.

#include "base/os/environment.hpp"
#include "client/library/api/boundary.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

namespace {

/// Points into `device`.
gpud_device_info describe(const DeviceInfo& device) {
  return {device.id.c_str(),        device.name.c_str(),
          device.vendor.c_str(),    device.driver.c_str(),
          name_of(device.kind),     name_of(device.state),
          device.reason.c_str(),    device.memory,
          device.max_allocation,    device.dtypes.bits,
          device.kernels.c_str(),   device.note.c_str(),
          device.is_tuning ? 1 : 0, device.physical_id.c_str(),
          device.max_group_size,    device.local_memory,
          device.max_binding,       device.advertised.bits,
          device.verified.bits,     device.withdrawn.size()};
}

gpud_session handle_to(const std::shared_ptr<Session>& session) {
  return {session, describe(session->device()), nullptr};
}

/// Of those in $GPUD_SERVER, which has their keys.
std::shared_ptr<const Server> daemon_named(const std::string& name) {
  const Server known(nullptr);
  for (const Route& route : known.routes()) {
    if (route.name == name) return std::make_shared<Server>(known, route);
  }
  fail(ErrorKind::unavailable, "gpuctl compare gives this run no daemon");
}

/// `gpuctl compare` gives a program one ID@DAEMON in $GPUD_PINNED_DEVICE, whatever it asks for.
gpud_session open_session(std::shared_ptr<const Server> server, const char* device,
                          bool asks_for_kernels = false) {
  std::string id = device && *device != '\0' ? device : "auto";
  if (const std::string pin = environment_variable("GPUD_PINNED_DEVICE"); !pin.empty()) {
    id = pin.substr(0, pin.find('@'));
    const std::string daemon = pin.substr(pin.find('@') + 1);
    if (server->name() != daemon) server = daemon_named(daemon);
  }
  return handle_to(std::make_shared<Session>(std::move(server), id, asks_for_kernels));
}

uint64_t counter_by_name(const std::shared_ptr<Session>& session, std::string_view name) {
  if (name == "round_trips") return session->link_counts().round_trips;
  if (name == "bytes_sent") return session->link_counts().traffic.sent;
  if (name == "bytes_received") return session->link_counts().traffic.received;
  std::string known = "round_trips, bytes_sent, bytes_received";
  for (size_t i = 0; i < counter_names.size(); ++i) {
    if (counter_names[i] == name) return read_counter(session, static_cast<Counter>(i));
    known += text(", ", counter_names[i]);
  }
  fail(ErrorKind::invalid, "unknown counter '", name, "'; the counters are ", known);
}

}  // namespace

struct gpud_device_list {
  explicit gpud_device_list(DeviceList from) : list(std::move(from)) {
    for (const DeviceInfo& device : list.devices) devices.push_back(describe(device));
    for (const UnavailableBackend& entry : list.unavailable) {
      unavailable.push_back({entry.backend.c_str(), entry.driver.c_str(), entry.reason.c_str()});
    }
    for (const Advice& entry : list.advice) {
      advice.push_back({entry.subject.c_str(), entry.cause.c_str(), entry.command.c_str()});
    }
  }

  DeviceList list;
  std::vector<gpud_device_info> devices;
  std::vector<gpud_unavailable> unavailable;
  std::vector<gpud_advice> advice;
};

struct gpud_server_list {
  std::vector<gpud_server> servers;
};

gpud_status gpud_server_open(const char* address, gpud_server** server) {
  return create(server, [&] { return std::make_shared<Server>(address); });
}

void gpud_server_free(gpud_server* server) {
  delete server;
}

const char* gpud_server_address(const gpud_server* server) {
  return server ? server->server->name().c_str() : nullptr;
}

gpud_status gpud_server_set_timeout(gpud_server* server, uint32_t milliseconds) {
  return guard([&] { required(server, "server")->server->set_timeout(milliseconds); });
}

gpud_status gpud_list_servers(gpud_server* server, gpud_server_list** list) {
  return create(list, [&] {
    const Server& whole = *required(server, "server")->server;
    std::vector<gpud_server> servers;
    for (const Route& route : whole.routes())
      servers.push_back({std::make_shared<Server>(whole, route)});
    return servers;
  });
}

void gpud_server_list_free(gpud_server_list* list) {
  delete list;
}

gpud_server* gpud_server_list_server(gpud_server_list* list, size_t index) {
  return list && index < list->servers.size() ? &list->servers[index] : nullptr;
}

gpud_status gpud_list_devices(gpud_server* server, gpud_device_list** list) {
  return create(list, [&] { return required(server, "server")->server->list_devices(); });
}

void gpud_device_list_free(gpud_device_list* list) {
  delete list;
}

const gpud_device_info* gpud_device_list_device(const gpud_device_list* list, size_t index) {
  return list && index < list->devices.size() ? &list->devices[index] : nullptr;
}

const gpud_unavailable* gpud_device_list_unavailable(const gpud_device_list* list, size_t index) {
  return list && index < list->unavailable.size() ? &list->unavailable[index] : nullptr;
}

const gpud_advice* gpud_device_list_advice(const gpud_device_list* list, size_t index) {
  return list && index < list->advice.size() ? &list->advice[index] : nullptr;
}

gpud_status gpud_session_open(gpud_server* server, const char* device, gpud_session** session) {
  return create(session, [&] { return open_session(required(server, "server")->server, device); });
}

gpud_status gpud_session_open_for_kernels(gpud_server* server, const char* device,
                                          gpud_session** session) {
  return create(session,
                [&] { return open_session(required(server, "server")->server, device, true); });
}

gpud_status gpud_connect(const char* address, const char* device, gpud_session** session) {
  return create(session, [&] { return open_session(std::make_shared<Server>(address), device); });
}

gpud_status gpud_tensor_session(const gpud_tensor* tensor, gpud_session** session) {
  return create(session, [&] { return handle_to(unwrap(tensor).session); });
}

void gpud_session_free(gpud_session* session) {
  if (session) destroy(session, *session->session);
}

void gpud_session_close(gpud_session* session) {
  if (session) guard([&] { unwrap(session)->close(); });
}

const gpud_device_info* gpud_session_device(const gpud_session* session) {
  return session ? &session->device : nullptr;
}

gpud_status gpud_session_server(gpud_session* session, gpud_server** server) {
  return create(server, [&] {
    return std::make_shared<Server>(*unwrap(session)->server(), unwrap(session)->route());
  });
}

gpud_status gpud_flush(gpud_session* session) {
  return guard([&] { unwrap(session)->flush(); });
}

gpud_status gpud_sync(gpud_session* session) {
  return guard([&] { synchronise(unwrap(session)); });
}

gpud_status gpud_cancel(gpud_session* session) {
  return guard([&] { unwrap(session)->cancel(); });
}

int gpud_session_is_draining(const gpud_session* session) {
  return session && session->session->is_draining() ? 1 : 0;
}

gpud_status gpud_session_set_fusion(gpud_session* session, int enabled) {
  return guard([&] { unwrap(session)->submit(SetFusion{enabled != 0}); });
}

gpud_status gpud_session_set_timing(gpud_session* session, int enabled) {
  return guard([&] { unwrap(session)->submit(SetTiming{enabled != 0}); });
}

gpud_status gpud_session_counter(gpud_session* session, const char* name, uint64_t* value) {
  return guard([&] {
    *required(value, "value") = counter_by_name(unwrap(session), required(name, "name"));
  });
}
