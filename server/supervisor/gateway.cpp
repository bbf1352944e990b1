#include "server/supervisor/gateway.hpp"

#include <sys/socket.h>

#include "server/io/connection.hpp"
#include "server/log.hpp"

namespace gpud::core::server {
namespace {

/// Past this the oldest is dropped, so that silent connections cannot lock others out.
constexpr size_t max_arrivals = 512;

/// Most strangers are browsers and health checks, and this is plain enough for the rest.
constexpr std::string_view answer_to_strangers =
    "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
    "This port speaks the gpud protocol, not HTTP. Try: gpuctl --server HOST:PORT devices\n";

}  // namespace

void Gateway::admit(Descriptor socket) {
  if (arrivals_.size() >= max_arrivals) arrivals_.pop_front();
  const auto arrival = arrivals_.emplace(arrivals_.end(), loop_, std::move(socket));
  arrival->watch.emplace(loop_, arrival->socket.get(), [this, arrival] { read(arrival); });
  arrival->deadline.start(greeting_timeout, [this, arrival] { arrivals_.erase(arrival); });
}

void Gateway::read(Position arrival) {
  std::array<std::byte, 4 * kibibyte> discarded;
  const MutableBytes space = arrival->turned_away
                                 ? MutableBytes{discarded.data(), discarded.size()}
                                 : MutableBytes{arrival->preface.data() + arrival->received,
                                                arrival->preface.size() - arrival->received};
  const ssize_t count = recv(arrival->socket.get(), space.data, space.size, MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
    arrivals_.erase(arrival);
  } else if (count > 0 && !arrival->turned_away) {
    arrival->received += count;
    if (!may_begin_preface({arrival->preface.data(), arrival->received})) {
      turn_away(arrival);
    } else if (arrival->received == arrival->preface.size()) {
      pass_on(arrival);
    }
  }
}

// The socket stays open a little longer, since closing it with input unread would lose the answer.
void Gateway::turn_away(Position arrival) {
  log(LogLevel::warning, "closing a connection: the peer does not speak the gpud protocol");
  send(arrival->socket.get(), answer_to_strangers.data(), answer_to_strangers.size(),
       MSG_DONTWAIT | MSG_NOSIGNAL);
  shutdown(arrival->socket.get(), SHUT_WR);
  arrival->turned_away = true;
  arrival->deadline.start(linger_time, [this, arrival] { arrivals_.erase(arrival); });
}

void Gateway::pass_on(Position arrival) {
  Descriptor socket = std::move(arrival->socket);
  const PrefaceBytes preface = arrival->preface;
  arrivals_.erase(arrival);
  std::string device;
  try {
    device = decode_preface(preface);
  } catch (const Error& error) {
    log(LogLevel::warning, "closing a connection: ", error.what());
    refuse(loop_, std::move(socket), error);
    return;
  }
  on_preface_(std::move(socket), device);
}

}  // namespace gpud::core::server
