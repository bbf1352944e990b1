#include "client/server.hpp"

#include "protocol/codec.hpp"

namespace gpud::core::client {

Server::Server(const char* address)
    : name_(address ? address : environment_variable("GPUD_SERVER")) {
  if (!address && name_.empty()) name_ = default_address;
  if (name_ == "local") {
    local_ = std::make_unique<LocalDaemon>();
  } else {
    address_ = parse_address(name_);
    name_ = address_.to_string();
  }
}

void Server::set_timeout(uint32_t milliseconds) {
  if (milliseconds == 0) fail(ErrorKind::invalid, "a timeout must be more than 0");
  timeout_ = milliseconds;
}

Connection Server::connect(const std::string& device, Connection::OnReply on_reply) const {
  const Milliseconds timeout{timeout_};
  try {
    return {local_ ? local_->connect() : Socket::connect(address_, timeout), name_, device, timeout,
            std::move(on_reply)};
  } catch (const Error& error) {
    if (local_ && error.kind() == ErrorKind::unavailable) local_->require_running();
    throw;
  }
}

DeviceList Server::list_devices() const {
  std::optional<DeviceList> list;
  Connection connection = connect("", [&](Reply& reply, ConstBytes /*payload*/) {
    auto* answer = std::get_if<DeviceList>(&reply);
    if (!answer) fail(ErrorKind::protocol, "the daemon did not answer with its devices");
    list = std::move(*answer);
  });
  connection.send(encode(ListDevices{}));
  connection.wait_until([&] { return list.has_value(); });
  return list.value_or(DeviceList{});
}

}  // namespace gpud::core::client
