#include "server/supervisor/controls.hpp"

#include <algorithm>

#include "protocol/codec.hpp"

namespace gpud::core::server {
namespace {

constexpr int max_compilations = 4;

}  // namespace

void Controls::add(Descriptor socket) {
  const auto control = controls_.emplace(controls_.end());
  const auto on_request = [this, control](Request request, const Frame& /*frame*/) {
    if (std::holds_alternative<Batch>(request))
      fail(ErrorKind::protocol, "a control connection computes nothing");
    control->requests.push_back(std::move(request));
    answer(*control);
  };
  const auto on_written = [this, control](size_t count) {
    control->unwritten -= count;
    answer(*control);
  };
  control->connection.emplace(
      fleet_.children().loop(), std::move(socket), std::nullopt,
      Connection::Events{on_request, on_written, [this, control] { controls_.erase(control); }});
}

void Controls::update() {
  for (Control& control : controls_) answer(control);
}

void Controls::heartbeat() {
  for (Control& control : controls_) control.connection.value().link().heartbeat();
}

void Controls::answer(Control& control) {
  if (!fleet_.is_settled() || control.requests.empty() || control.unwritten > 0 ||
      control.compilation)
    return;
  std::vector<Frame> replies;
  try {
    if (const auto* compile = std::get_if<Compile>(&control.requests.front())) {
      begin_compilation(control, *compile);
      return;
    }
    replies.push_back(encode(fleet_.list()));
  } catch (const Error& error) {
    replies.push_back(encode(Result{0, true, error}));
  }
  end_request(control, std::move(replies));
}

void Controls::begin_compilation(Control& control, const Compile& request) {
  const auto is_compiling = [](const Control& other) { return other.compilation.has_value(); };
  if (std::ranges::count_if(controls_, is_compiling) >= max_compilations) {
    fail(ErrorKind::unavailable, max_compilations, " compilations are running already");
  }
  check_device_name(request.device);
  control.compilation.emplace(
      fleet_.children(), fleet_.assignment_of(request.device), request,
      [&control](std::vector<Frame> replies) { end_request(control, std::move(replies)); });
}

void Controls::end_request(Control& control, std::vector<Frame> replies) {
  control.compilation.reset();
  control.requests.pop_front();
  for (const Frame& reply : replies) control.unwritten += reply.bytes().size;
  Link& link = control.connection.value().link();
  link.consume();
  for (Frame& reply : replies) link.send(std::move(reply));
}

}  // namespace gpud::core::server
