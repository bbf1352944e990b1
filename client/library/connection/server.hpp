#pragma once

#include <atomic>
#include <memory>

#include "client/library/connection/connection.hpp"

namespace gpud::core::client {

/// Where one or several daemons are, and how to reach them.
class Server {
 public:
  /// As gpud_server_open takes it.
  explicit Server(const char* address);

  /// Only the daemon at the end of one of its routes.
  Server(const Server& whole, const Route& route);

  const std::string& name() const { return name_; }
  void set_timeout(uint32_t milliseconds);

  /// One for each daemon. It looks up their names, and connects to none.
  std::vector<Route> routes() const;

  Connection connect(const std::string& device, const Connection::OnReply& on_reply,
                     bool asks_for_kernels = false) const;
  DeviceList list_devices() const;
  UsageList list_usage() const;
  std::vector<Build> compile(const Compile& request) const;

 private:
  template <class Answer>
  Answer ask(const Request& request) const;

  std::string name_;
  std::vector<Address> addresses_;
  std::optional<Route> only_route_;  // instead
  std::shared_ptr<LocalDaemon> local_;
  std::atomic<uint32_t> timeout_{30000};  // milliseconds
};

}  // namespace gpud::core::client
