#include "client/connection.hpp"

#include "client/interruption.hpp"
#include "protocol/codec.hpp"
#include "protocol/polling.hpp"

namespace gpud::core::client {
namespace {

void fill_end(Frame& frame, ConstBytes ending) {
  std::copy_n(ending.data, ending.size, frame.body().data + frame.body().size - ending.size);
}

}  // namespace

Connection::Connection(Socket socket, std::string peer, const std::string& device,
                       Milliseconds timeout, OnReply on_reply)
    : socket_(std::move(socket)),
      peer_(std::move(peer)),
      timeout_(timeout),
      on_reply_(std::move(on_reply)) {
  const PrefaceBytes preface = encode_preface(device);
  unwritten_ = {preface.data(), preface.size()};
  send(encode(Greeting{}));
  wait_until([this] { return welcomed_; });
}

template <class Action>
void Connection::guarded(const Action& action) {
  require_open();
  try {
    action();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& exception) {
    close(exception.what());
    const Error error = to_error(exception);
    if (error.kind() != ErrorKind::protocol || welcomed_) throw;
    fail(error.kind(), "no gpud daemon that this client understands is at ", peer_, ": ",
         error.what());
  }
}

void Connection::send(Frame frame, ConstBytes ending) {
  guarded([&] {
    while (!ledger_.window_is_open() && read()) continue;
    if (queued_.empty() && unwritten_.size == 0 && ledger_.window_is_open()) {
      write_frame(std::move(frame), ending);
    } else {
      fill_end(queued_.emplace_back(std::move(frame)), ending);
    }
  });
  flush();
}

void Connection::flush() {
  guarded([&] {
    finish_writing();
    while (!queued_.empty()) {
      check_for_interruption();
      handle_replies_until([this] { return ledger_.window_is_open(); });
      Frame frame = std::move(queued_.front());
      queued_.pop_front();
      write_frame(std::move(frame));
    }
  });
}

void Connection::wait_until(const std::function<bool()>& is_done) {
  flush();
  guarded([&] {
    poll_briefly([&] { return is_done() || read(); });
    handle_replies_until(is_done);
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

void Connection::handle_replies_until(const std::function<bool()>& is_done) {
  for (acknowledge(); !is_done(); acknowledge()) {
    check_for_interruption();  // a long transfer may never have to wait
    if (!read()) await(false);
  }
}

// It reads while it waits, or two sides that both write could block each other. If the daemon has
// closed, reading also finds its goodbye.
void Connection::finish_writing() {
  while (unwritten_.size > 0) {
    const std::optional<size_t> count = socket_.send(unwritten_);
    unwritten_ = {unwritten_.data + count.value_or(0), unwritten_.size - count.value_or(0)};
    if (count > 0U) last_progress_ = Clock::now();
    if (unwritten_.size > 0 && !read()) await(count.has_value());
  }
}

void Connection::write_frame(Frame frame, ConstBytes ending) {
  writing_ = std::move(frame);
  writing_.set_header(ledger_.stamp(writing_.header()));
  unwritten_ = writing_.bytes();
  if (ending.size > 0) {
    const size_t head = unwritten_.size - ending.size;
    const size_t sent = socket_.send({unwritten_.data, head}, ending).value_or(0);
    if (sent > 0) last_progress_ = Clock::now();
    unwritten_ = {unwritten_.data + sent, unwritten_.size - sent};
    const size_t left = std::min(ending.size, unwritten_.size);
    fill_end(writing_, {ending.data + ending.size - left, left});
  }
  finish_writing();
}

void Connection::acknowledge() {
  while (ledger_.owes_acknowledgement()) {
    finish_writing();
    write_frame(Frame());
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
  if (!count) require_open();  // an interrupt check may have closed it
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
