#include "server/supervisor/gateway.hpp"

#include <sys/socket.h>

#include "server/io/descriptor_limit.hpp"
#include "server/process/log.hpp"

namespace gpud::core::server {
namespace {

using namespace std::chrono_literals;

/// Most strangers are browsers and health checks, and this is plain enough for the rest.
constexpr std::string_view answer_to_strangers =
    "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
    "This port speaks the gpud protocol, not HTTP. Try: gpuctl --server HOST:PORT devices\n";

}  // namespace

void Gateway::admit(Descriptor socket) {
  // The oldest goes, so that silent connections cannot lock others out.
  if (arrivals_.size() >= settings_.max_handshakes) {
    warn_sparingly(text("dropping the oldest of ", arrivals_.size(),
                        " silent connections (gpud --max-handshakes)"));
    arrivals_.pop_front();
  }
  const auto arrival = arrivals_.emplace(arrivals_.end(), loop_, std::move(socket));
  arrival->watch.emplace(loop_, arrival->socket.get(), [this, arrival] { read(arrival); });
  await_preface(arrival);
}

// While descriptors are short, silent connections keep them from others for only a second.
void Gateway::await_preface(Position arrival) {
  arrival->deadline.start(1s, [this, arrival] {
    const auto now = std::chrono::steady_clock::now();
    if (is_short_of_descriptors()) {
      warn_sparingly(text("dropping silent connections: ", descriptor_shortage().what()));
      arrivals_.remove_if([now](const Arrival& one) { return now - one.time > 500ms; });
    } else if (now - arrival->time >= greeting_timeout) {
      arrivals_.erase(arrival);
    } else {
      await_preface(arrival);
    }
  });
}

void Gateway::read(Position arrival) {
  std::array<std::byte, 4 * kibibyte> discarded;
  const MutableBytes field =
      arrival->key_id
          ? MutableBytes{reinterpret_cast<std::byte*>(arrival->key_id->data()), Key::id_size}
          : MutableBytes{arrival->preface.data(), arrival->preface.size()};
  const MutableBytes space = arrival->turned_away ? MutableBytes{discarded.data(), discarded.size()}
                                                  : MutableBytes{field.data + arrival->received,
                                                                 field.size - arrival->received};
  const ssize_t count = recv(arrival->socket.get(), space.data, space.size, MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
    arrivals_.erase(arrival);
  } else if (count > 0 && !arrival->turned_away) {
    arrival->received += count;
    if (!may_begin_preface({arrival->preface.data(), arrival->received})) {
      turn_away(arrival);
    } else if (arrival->received == field.size) {
      pass_on(arrival);
    }
  }
}

// The socket stays open a little longer, since closing it with input unread would lose the answer.
void Gateway::turn_away(Position arrival) {
  warn_sparingly("closing a connection: the peer does not speak the gpud protocol");
  send(arrival->socket.get(), answer_to_strangers.data(), answer_to_strangers.size(),
       MSG_DONTWAIT | MSG_NOSIGNAL);
  shutdown(arrival->socket.get(), SHUT_WR);
  arrival->turned_away = true;
  arrival->deadline.start(linger_time, [this, arrival] { arrivals_.erase(arrival); });
}

void Gateway::pass_on(Position arrival) {
  Preface preface{"", asks_for_tls(arrival->preface)};
  std::optional<Error> refusal;
  try {
    preface = decode_preface(arrival->preface);
  } catch (const Error& error) {
    refusal = error;
  }
  if (preface.names_key() && !arrival->key_id) {
    arrival->key_id.emplace(Key::id_size, '\0');
    arrival->received = 0;
    return;
  }
  Caller caller{std::move(arrival->socket), preface, {arrival->key_id.value_or("")}};
  arrivals_.erase(arrival);
  if (refusal) {
    reception_.refuse(std::move(caller), *refusal);
  } else {
    on_caller_(std::move(caller));
  }
}

}  // namespace gpud::core::server
