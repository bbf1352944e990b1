// A daemon: listing its devices, and opening sessions on them.
#pragma once

#include <gpud/session.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace gpud {

class Server {
 public:
  /// An empty address means $GPUD_SERVER, else 127.0.0.1:4783.
  explicit Server(const std::string& address = "")
      : handle_(detail::create(gpud_server_free, gpud_server_open,
                               address.empty() ? nullptr : address.c_str())) {}

  explicit Server(std::shared_ptr<gpud_server> handle) : handle_(std::move(handle)) {}

  static Server of(const Session& session) {
    return Server(detail::create(gpud_server_free, gpud_session_server, session.get()));
  }

  gpud_server* get() const { return handle_.get(); }
  std::string address() const { return gpud_server_address(get()); }

  void set_timeout(std::chrono::duration<uint32_t, std::milli> timeout) const {
    detail::check(gpud_server_set_timeout(get(), timeout.count()));
  }

  std::vector<Server> list_servers() const {
    const auto list = detail::create(gpud_server_list_free, gpud_list_servers, get());
    std::vector<Server> servers;
    while (gpud_server* one = gpud_server_list_server(list.get(), servers.size())) {
      servers.emplace_back(std::shared_ptr<gpud_server>(list, one));
    }
    return servers;
  }

  DeviceList list_devices() const {
    const auto handle = detail::create(gpud_device_list_free, gpud_list_devices, get());
    DeviceList list;
    while (const auto* device = gpud_device_list_device(handle.get(), list.devices.size())) {
      list.devices.emplace_back(*device);
    }
    while (const auto* entry =
               gpud_device_list_unavailable(handle.get(), list.unavailable.size())) {
      list.unavailable.push_back({entry->backend, entry->driver, entry->reason});
    }
    while (const auto* entry = gpud_device_list_advice(handle.get(), list.advice.size())) {
      list.advice.push_back({entry->subject, entry->cause, entry->command});
    }
    return list;
  }

  UsageList list_usage() const {
    const auto handle = detail::create(gpud_usage_list_free, gpud_list_usage, get());
    UsageList list;
    while (const auto* one = gpud_usage_list_device(handle.get(), list.devices.size())) {
      list.devices.push_back({one->id, one->state, one->memory, one->memory_in_use, one->load,
                              one->queued_ops, one->restarts, one->session_count, one->memory_free,
                              one->uploaded, one->downloaded});
    }
    while (const auto* one = gpud_usage_list_session(handle.get(), list.sessions.size())) {
      list.sessions.push_back({one->device, one->number, one->key, one->cipher, one->peer,
                               one->is_connected != 0, one->memory, one->queued_ops, one->seconds,
                               one->owner, one->op});
    }
    return list;
  }

  Build compile(const std::string& device, const std::string& file_name,
                const std::string& source) const {
    return detail::builds_in(detail::create(gpud_build_list_free, gpud_compile, get(),
                                            device.c_str(), file_name.c_str(), source.data(),
                                            source.size()))
        .at(0);
  }

  Session connect(const std::string& device = "auto") const {
    return Session(detail::create(gpud_session_free, gpud_session_open, get(), device.c_str()));
  }

  Session connect_for_kernels(const std::string& device = "auto") const {
    return Session(
        detail::create(gpud_session_free, gpud_session_open_for_kernels, get(), device.c_str()));
  }

 private:
  std::shared_ptr<gpud_server> handle_;
};

inline Session connect(const std::string& address = "", const std::string& device = "auto") {
  return Server(address).connect(device);
}

}  // namespace gpud
