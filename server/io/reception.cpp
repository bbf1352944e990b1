#include "server/io/reception.hpp"

#include "protocol/wire/codec.hpp"
#include "server/io/descriptor_limit.hpp"
#include "server/io/peer.hpp"

namespace gpud::core::server {
namespace {

constexpr size_t max_hello_size = 4 * kibibyte;

/// Ends a caller that is owed no answer.
struct Dropped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace

void Caller::reassure() const {
  if (!preface.is_secure) send_now(socket.get(), Pieces(Frame().bytes()));
}

void Reception::admit(Caller caller, OnGuest on_guest) {
  const auto pending = enter(std::move(caller));
  pending->on_guest = std::move(on_guest);
  advance(pending);
}

void Reception::refuse(Caller caller, const Error& error) {
  const auto pending = enter(std::move(caller));
  pending->refusal = error;
  advance(pending);
}

Reception::Position Reception::enter(Caller caller) {
  if (pending_.size() >= settings_.max_handshakes) {
    drop(pending_.begin(),
         text("it is the oldest of ", pending_.size(), " handshakes (gpud --max-handshakes)"));
  }
  const auto pending = pending_.emplace(pending_.end(), loop_);
  const int socket = caller.socket.get();
  Guest& guest = pending->guest;
  guest.peer = peer_of(caller.socket);
  guest.stream = Stream(std::move(caller.socket));
  pending->preface = caller.preface;
  if (caller.preface.is_secure) {
    const auto find_key = [this, pending](const std::string& id) -> std::optional<Key> {
      keys_.refresh();
      const Grant* grant = keys_.find(id);
      if (!grant) return std::nullopt;
      pending->guest.owner = Owner::of_key(id, grant->name);
      return grant->key;
    };
    pending->tls = &guest.stream.secure(Tls::server(socket, find_key));
    pending->stage = Pending::Stage::handshake;
  }
  pending->watch.emplace(loop_, socket, [this, pending] { advance(pending); });
  pending->deadline.start(greeting_timeout,
                          [this, pending] { drop(pending, "it did not say hello in time"); });
  return pending;
}

void Reception::advance(Position pending) {
  Guest& guest = pending->guest;
  try {
    if (!shake_hands(*pending)) return;
    if (pending->refusal) throw Error(*pending->refusal);
    if (!read_greeting(*pending)) return;
    pending->watch.reset();
    if (!pending->tls) guest.owner = keyless_owner_of(guest.stream.socket());
    pending->on_guest(guest);
  } catch (const Dropped& dropped) {
    drop(pending, dropped.what());
    return;
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    if (error.kind() == ErrorKind::denied) ++failures_;
    if (error.kind() != ErrorKind::invalid)
      warn_sparingly(text("refusing ", guest.peer, ": ", error.what()));
    pending->watch.reset();
    if (guest.stream) Link::refuse(loop_, std::move(guest.stream), Goodbye{error});
  }
  pending_.erase(pending);
}

// A new socket has room for all that a handshake writes.
bool Reception::shake_hands(Pending& pending) {
  if (pending.stage != Pending::Stage::handshake) return true;
  const Tls::Handshake state = pending.tls->shake_hands();
  if (state == Tls::Handshake::needs_input) return false;
  if (state == Tls::Handshake::refused) throw Dropped("it has no key of this daemon's");
  if (state != Tls::Handshake::done) throw Dropped("it left during the handshake");
  pending.guest.cipher = pending.tls->cipher();
  pending.stage = Pending::Stage::preface;
  return true;
}

bool Reception::fill(Pending& pending, MutableBytes space) {
  const std::optional<size_t> count =
      pending.guest.stream.receive({space.data + pending.received, space.size - pending.received});
  if (!count) throw Dropped("it left before its hello");
  pending.received += *count;
  if (pending.received < space.size) return false;
  pending.received = 0;
  return true;
}

// It reads not a byte more, since the rest is the link's.
bool Reception::read_greeting(Pending& pending) {
  using Stage = Pending::Stage;
  if (pending.stage == Stage::preface) {
    if (!fill(pending, {pending.repeated.data(), pending.repeated.size()})) return false;
    if (pending.repeated != encode_preface(pending.preface))
      fail(ErrorKind::protocol, "the preface was changed on its way");
    pending.stage = Stage::header;
  }
  const FrameHeader& header = pending.header;
  const auto refuse_message = [] {
    fail(ErrorKind::protocol, "a client's first message must be hello");
  };
  if (pending.stage == Stage::header) {
    if (!fill(pending, {reinterpret_cast<std::byte*>(&pending.header), sizeof header}))
      return false;
    if (!header.has_message() || header.message_size > max_hello_size || header.payload_size > 0 ||
        header.is_numbered())
      refuse_message();
    pending.hello = Frame(header.message_size);
    pending.stage = Stage::hello;
  }
  if (!fill(pending, pending.hello.body())) return false;
  const Request request = decode_request(pending.hello);
  if (!std::holds_alternative<Hello>(request)) refuse_message();
  pending.guest.hello = std::get<Hello>(request);
  check_versions(pending.guest.hello.greeting.protocol, protocol_version);
  if (pending.guest.hello.session.empty() || pending.preface.device.empty())
    Exchange().require_resumable(pending.guest.hello.received);
  return true;
}

void Reception::drop(Position pending, const std::string& why) {
  ++failures_;
  warn_sparingly(text("dropping ", pending->guest.peer, ": ", why));
  pending_.erase(pending);
}

void require_room_for_session(const Guest& guest, size_t held, const Settings& settings) {
  require_descriptors_for_others(held, guest.stream.socket());
  if (held < settings.max_sessions) return;
  fail(ErrorKind::unavailable, "each key or local user may have ", settings.max_sessions,
       " sessions on a device (gpud --max-sessions)");
}

}  // namespace gpud::core::server
