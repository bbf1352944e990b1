#include "client/route.hpp"

#include "client/steps.hpp"

namespace gpud::core::client {
namespace {

void shake_hands(Stream& stream, const Route& route, Clock::time_point deadline) {
  Tls& tls = stream.secure(Tls::client(stream.socket().get(), route.key.value()));
  for (Tls::Handshake state{}; (state = tls.shake_hands()) != Tls::Handshake::done;) {
    if (state == Tls::Handshake::cut) throw closing_of(route);
    if (state == Tls::Handshake::refused) {
      fail(ErrorKind::denied, "the server at ", route.name,
           " does not hold this key; it may have been revoked, or be another daemon's");
    }
    if (!wait_for(stream.socket(), state == Tls::Handshake::needs_room, deadline))
      throw silence_of(route);
    if (!stream) throw closing_of(route);  // by an interrupt check, and `tls` with it
  }
}

}  // namespace

void open_stream(Stream& stream, const Route& route, const std::string& device,
                 Clock::time_point deadline) {
  const PrefaceBytes preface = encode_preface({device, route.key.has_value()});
  // A new socket has room for it. If it has ended, what follows finds that out.
  const auto send_preface = [&] { stream.send(Pieces({preface.data(), preface.size()})); };
  send_preface();
  if (!route.key) return;
  in_step("authenticate", [&] { shake_hands(stream, route, deadline); });
  send_preface();
}

Error silence_of(const Route& route) {
  return {ErrorKind::timeout, text("the daemon at ", route.name, " has not answered for ",
                                   std::chrono::duration<double>(route.timeout).count(), " s")};
}

Error closing_of(const Route& route) {
  return {ErrorKind::unavailable, route.name + " closed the connection without an answer"};
}

}  // namespace gpud::core::client
