#include "client/server.hpp"

#include "client/steps.hpp"
#include "protocol/codec.hpp"

namespace gpud::core::client {

Server::Server(const char* address)
    : name_(address ? address : environment_variable("GPUD_SERVER")) {
  if (!address && name_.empty()) name_ = default_address;
  if (name_ == "local") {
    local_ = in_step("start", [] { return std::make_unique<LocalDaemon>(); });
  } else {
    address_ = in_step("parse", [&] { return parse_address(name_); });
    name_ = address_.to_string();
  }
}

void Server::set_timeout(uint32_t milliseconds) {
  if (milliseconds == 0) fail(ErrorKind::invalid, "a timeout must be more than 0");
  timeout_ = milliseconds;
}

Connection Server::connect(const std::string& device, Connection::OnReply on_reply) const {
  const auto dial = [this](Milliseconds timeout) {
    return local_ ? local_->connect() : connect_to(address_, timeout);
  };
  try {
    return {{name_, address_.key, dial, Milliseconds(timeout_)}, device, std::move(on_reply)};
  } catch (const Error& error) {
    if (local_ && error.kind() == ErrorKind::unavailable)
      in_step("start", [&] { local_->require_running(); });
    throw;
  }
}

template <class Answer>
Answer Server::ask(const Request& request) const {
  std::optional<Answer> answer;
  Connection connection = connect("", [&](Reply& reply, ConstBytes /*payload*/) {
    if (!std::holds_alternative<Answer>(reply))
      fail(ErrorKind::protocol, "the daemon did not answer what it was asked");
    answer = std::get<Answer>(std::move(reply));
  });
  connection.queue(encode(request));
  connection.wait_until([&] { return answer.has_value(); });
  return answer.value_or(Answer{});
}

DeviceList Server::list_devices() const {
  return ask<DeviceList>(ListDevices{});
}

UsageList Server::list_usage() const {
  return ask<UsageList>(ListUsage{});
}

std::vector<Build> Server::compile(const Compile& request) const {
  check_device_name(request.device);
  if (const auto* file = std::get_if<SourceFile>(&request.subject)) check_source_file(*file);
  std::vector<Build> builds;
  size_t received = 0;
  std::optional<Result> result;
  Connection connection = connect("", [&](Reply& reply, ConstBytes /*payload*/) {
    if (const auto* last = std::get_if<Result>(&reply)) {
      result = *last;
      return;
    }
    auto* piece = std::get_if<Build>(&reply);
    if (piece) received += std::max<size_t>(piece->size(), 1);
    if (!piece || received > max_builds_size) {
      fail(ErrorKind::protocol, "the daemon did not answer with builds of at most ",
           max_builds_size, " bytes");
    }
    if (builds.empty() || !builds.back().continues) {
      builds.push_back(std::move(*piece));
      return;
    }
    builds.back().source += piece->source;
    builds.back().log += piece->log;
    builds.back().code += piece->code;
    builds.back().continues = piece->continues;
  });
  connection.queue(encode(request));
  connection.wait_until([&] { return result.has_value(); });
  if (result->error) throw Error(*result->error);
  return builds;
}

}  // namespace gpud::core::client
