#pragma once

#include <atomic>
#include <memory>

#include "client/connection.hpp"

namespace gpud::core::client {

/// Where a daemon is, and how to reach it.
class Server {
 public:
  /// As gpud_server_open takes it.
  explicit Server(const char* address);

  const std::string& name() const { return name_; }
  void set_timeout(uint32_t milliseconds);

  Connection connect(const std::string& device, Connection::OnReply on_reply) const;
  DeviceList list_devices() const;
  UsageList list_usage() const;
  std::vector<Build> compile(const Compile& request) const;

 private:
  template <class Answer>
  Answer ask(const Request& request) const;

  std::string name_;
  Address address_;
  std::unique_ptr<LocalDaemon> local_;
  std::atomic<uint32_t> timeout_{30000};  // milliseconds
};

}  // namespace gpud::core::client
