#include "client/library/connection/route.hpp"

#include <algorithm>

#include "base/os/status_socket.hpp"
#include "client/library/connection/steps.hpp"

namespace gpud::core::client {

Descriptor Route::dial(Milliseconds patience) const {
  if (failed_lookup) std::rethrow_exception(failed_lookup);
  if (is_to_status_socket) return connect_to_status_socket(endpoints);
  return local ? local->connect() : connect_to(endpoints, name, patience);
}

std::vector<Route> routes_to(const Address& address, Milliseconds timeout) {
  Route whole{address.to_string(), address.key, timeout};
  try {
    whole.endpoints = in_step("resolve", [&] { return resolve(address.endpoint()); });
  } catch (const Error&) {
    whole.failed_lookup = std::current_exception();
  }
  std::vector<Endpoint> daemons;
  std::copy_if(
      whole.endpoints.begin(), whole.endpoints.end(), std::back_inserter(daemons),
      [](const Endpoint& endpoint) { return endpoint.host.find(':') == std::string::npos; });
  if (daemons.empty()) daemons = whole.endpoints;
  if (daemons.size() <= 1) return {whole};

  std::vector<Route> routes;
  routes.reserve(daemons.size());
  for (const Endpoint& one : daemons)
    routes.push_back({one.to_string(), address.key, timeout, {one}});
  return routes;
}

Opening::Opening(Stream& stream, const Route& route, const std::string& device,
                 bool asks_for_kernels)
    : stream_(stream),
      route_(route),
      preface_(encode_preface({device, route.key.has_value(), asks_for_kernels})) {
  send_preface();
  if (!route.key) return;
  const std::string& id = route.key->id;
  if (asks_for_kernels)
    stream_.send(Pieces({reinterpret_cast<const std::byte*>(id.data()), id.size()}));
  tls_ = &stream.secure(Tls::client(stream.socket().get(), *route.key));
}

bool Opening::advance() {
  if (!tls_) return true;
  in_step("authenticate", [&] {
    if (!stream_) throw closing_of(route_);  // by an interrupt check, and `tls_` with it
    state_ = tls_->shake_hands();
    if (state_ == Tls::Handshake::cut) throw closing_of(route_);
    if (state_ == Tls::Handshake::refused) {
      fail(ErrorKind::denied, "the server at ", route_.name,
           " does not hold this key; it may have been revoked, or be another daemon's");
    }
  });
  if (state_ != Tls::Handshake::done) return false;
  tls_ = nullptr;
  send_preface();
  return true;
}

void Opening::finish(Clock::time_point deadline) {
  while (!advance()) {
    if (!wait_for(stream_.socket(), needs_room(), deadline))
      throw StepError(silence_of(route_), "authenticate");
  }
}

// A new socket has room for it. If it has ended, what follows finds that out.
void Opening::send_preface() {
  stream_.send(Pieces({preface_.data(), preface_.size()}));
}

void fail_to_greet(const Route& route, const Error& error) {
  if (const auto* known = dynamic_cast<const StepError*>(&error)) throw *known;
  if (error.kind() != ErrorKind::protocol)
    throw StepError(error, error.kind() == ErrorKind::denied ? "authenticate" : "greet");
  throw StepError({error.kind(), text("no gpud daemon that this client understands is at ",
                                      route.name, ": ", error.what())},
                  "greet");
}

Error silence_of(const Route& route) {
  return {ErrorKind::timeout, text("the daemon at ", route.name, " has not answered for ",
                                   std::chrono::duration<double>(route.timeout).count(), " s")};
}

Error closing_of(const Route& route) {
  return {ErrorKind::unavailable, route.name + " closed the connection without an answer"};
}

}  // namespace gpud::core::client
