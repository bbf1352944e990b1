#include "client/connection.hpp"

#include "protocol/codec.hpp"

namespace gpud::core::client {

Connection::Connection(Socket socket, std::string peer, const std::string& device,
                       Milliseconds timeout, OnReply on_reply)
    : socket_(std::move(socket)),
      peer_(std::move(peer)),
      timeout_(timeout),
      on_reply_(std::move(on_reply)) {
  const PrefaceBytes preface = encode_preface(device);
  write({preface.data(), preface.size()});
  send(encode(Greeting{}));
  wait_until([this] { return welcomed_; });
}

template <class Action>
void Connection::guarded(const Action& action) {
  require_open();
  try {
    action();
  } catch (const std::exception& exception) {
    close(exception.what());
    const Error error = to_error(exception);
    if (error.kind() != ErrorKind::protocol || welcomed_) throw;
    fail(error.kind(), "no gpud daemon that this client understands is at ", peer_, ": ",
         error.what());
  }
}

void Connection::send(Frame frame) {
  wait_until([this] { return ledger_.window_is_open(); });
  guarded([&] { write_frame(frame); });
}

void Connection::wait_until(const std::function<bool()>& is_done) {
  guarded([&] {
    for (acknowledge(); !is_done(); acknowledge()) {
      if (!read()) await(false);
    }
  });
}

void Connection::poll() {
  guarded([&] {
    while (read()) continue;  // the daemon's window bounds this
    acknowledge();
    if (Clock::now() > last_progress_ + timeout_) time_out();
  });
}

void Connection::close(const std::string& reason) {
  socket_.close();
  if (end_reason_.empty()) end_reason_ = "the session has ended: " + reason;
}

void Connection::require_open() const {
  if (!end_reason_.empty()) fail(ErrorKind::state_lost, end_reason_);
}

// It reads while it waits, or two sides that both write could block each other. If the daemon has
// closed, reading also finds its goodbye.
void Connection::write(ConstBytes bytes) {
  while (bytes.size > 0) {
    const std::optional<size_t> count = socket_.send(bytes);
    bytes = {bytes.data + count.value_or(0), bytes.size - count.value_or(0)};
    if (count > 0U) last_progress_ = Clock::now();
    if (bytes.size > 0 && !read()) await(count.has_value());
  }
}

void Connection::write_frame(Frame& frame) {
  frame.set_header(ledger_.stamp(frame.header()));
  write(frame.bytes());
}

void Connection::acknowledge() {
  while (ledger_.owes_acknowledgement()) {
    Frame empty;
    write_frame(empty);
  }
}

void Connection::await(bool for_writing) {
  if (!socket_.wait(for_writing, Clock::now() + timeout_)) time_out();
}

void Connection::time_out() const {
  fail(ErrorKind::timeout, "the daemon at ", peer_, " has not answered for ",
       std::chrono::duration<double>(timeout_).count(), " s");
}

bool Connection::read() {
  const std::optional<size_t> count = socket_.receive(reader_.space());
  if (!count && !welcomed_) {
    fail(ErrorKind::unavailable, peer_, " closed the connection without an answer");
  }
  if (!count) {
    fail(ErrorKind::state_lost, "lost the connection to ", peer_,
         ", and the session's tensors with it; its worker may have crashed");
  }
  if (*count > 0) last_progress_ = Clock::now();
  reader_.advance(*count);
  while (std::optional<Frame> frame = reader_.take()) handle(*frame);
  return *count > 0;
}

void Connection::handle(Frame& frame) {
  ledger_.receive(frame.header());
  if (!frame.header().has_message()) return;
  ledger_.consume();
  Reply reply = decode_reply(frame);
  if (const auto* goodbye = std::get_if<Goodbye>(&reply)) throw Error(goodbye->error);

  auto* welcome = std::get_if<Welcome>(&reply);
  if (welcomed_ == (welcome != nullptr)) {
    fail(ErrorKind::protocol, "the daemon's first message, and no other, must be welcome");
  }
  if (welcome) {
    check_versions(protocol_version, welcome->greeting.protocol);
    welcome_ = std::move(*welcome);
    welcomed_ = true;
  } else {
    on_reply_(reply, {frame.payload().data, frame.payload().size});
  }
}

}  // namespace gpud::core::client
