#include "server/io/connection.hpp"

#include <sys/socket.h>

#include "protocol/codec.hpp"

namespace gpud::core::server {

Connection::Connection(EventLoop& loop, Descriptor socket, std::optional<DeviceInfo> device,
                       Events events)
    : device_(std::move(device)),
      events_(std::move(events)),
      deadline_(loop),
      link_(loop, std::move(socket),
            {[this](Frame frame) { receive(std::move(frame)); },
             [this](size_t count) { report_written(count); }, events_.on_closed}) {
  deadline_.start(greeting_timeout, [this] {
    link_.say_goodbye({ErrorKind::timeout, "the client did not say hello in time"});
  });
}

void Connection::receive(Frame frame) {
  Request request = decode_request(frame);
  const auto* hello = std::get_if<Greeting>(&request);
  if (greeted_ == (hello != nullptr)) {
    fail(ErrorKind::protocol, "a client's first message, and no other, must be hello");
  }
  if (!hello) {
    events_.on_request(std::move(request), std::move(frame));
    return;
  }
  check_versions(hello->protocol, protocol_version);
  greeted_ = true;
  deadline_.cancel();
  Welcome answer;
  answer.device = device_;
  Frame welcome = encode(answer);
  unwritten_welcome_ = welcome.bytes().size;
  link_.consume();
  link_.send(std::move(welcome));
}

void Connection::report_written(size_t count) {
  events_.on_written(count - std::exchange(unwritten_welcome_, 0));
}

void send_heartbeat(const Descriptor& socket) {
  const FrameHeader empty;
  send(socket.get(), &empty, sizeof empty, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void refuse(EventLoop& loop, Descriptor socket, const Error& error) {
  Link(loop, std::move(socket), {}).say_goodbye(error);
}

}  // namespace gpud::core::server
