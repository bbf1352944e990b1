#include "server/io/link.hpp"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>

#include "protocol/codec.hpp"
#include "protocol/frame_ledger.hpp"
#include "server/log.hpp"

namespace gpud::core::server {

namespace asio = boost::asio;
using boost::system::error_code;

class Link::State : public std::enable_shared_from_this<State> {
 public:
  State(EventLoop& loop, Descriptor socket, Events events)
      : socket_(loop.context(), {AF_UNSPEC, 0}, socket.release()),
        linger_(loop),
        events_(std::move(events)) {}

  void read() {
    const MutableBytes space = reader_.space();
    socket_.async_read_some(
        leaving_ ? asio::buffer(discarded_) : asio::buffer(space.data, space.size),
        [self = shared_from_this()](error_code error, size_t count) {
          if (error || !self->socket_.is_open()) {
            self->close();
            return;
          }
          if (!self->leaving_) self->receive(count);
          self->read();
        });
  }

  void send(Frame frame) {
    if (leaving_) return;
    waiting_.push_back(std::move(frame));
    write();
  }

  void consume() {
    ledger_.consume();
    write();
  }

  void heartbeat() {
    heartbeat_due_ = ledger_.holds_frames();
    write();
  }

  // Closing with input unread would reset the connection, and the client could lose the goodbye.
  // So input is discarded until the client closes, or time runs out.
  void say_goodbye(const Error& error) {
    if (leaving_) return;
    leaving_ = true;
    waiting_.clear();
    waiting_.push_back(encode(Goodbye{error}));
    write();
    linger_.start(linger_time, [this] { shared_from_this()->close(); });
  }

  void abandon() {
    abandoned_ = true;
    if (!leaving_) close();
  }

 private:
  void receive(size_t count) {
    try {
      reader_.advance(count);
      while (std::optional<Frame> frame = reader_.take()) {
        ledger_.receive(frame->header());
        if (frame->header().has_message()) events_.on_frame(std::move(*frame));
        if (leaving_ || abandoned_) return;
      }
      write();
    } catch (const std::exception& exception) {
      log(LogLevel::warning, "closing a connection: ", exception.what());
      say_goodbye(to_error(exception));
    }
  }

  void write() {
    if (!writing_.empty() || !socket_.is_open()) return;
    size_t reported = 0;
    // A chunk at a time, so that the owner hears early that it may make the next.
    while (!waiting_.empty() && reported < transfer_chunk_size &&
           (leaving_ || ledger_.window_is_open())) {
      reported += waiting_.front().bytes().size;
      start_frame(std::move(waiting_.front()));
      waiting_.pop_front();
    }
    if (writing_.empty() && !leaving_ && (heartbeat_due_ || ledger_.owes_acknowledgement())) {
      start_frame(Frame());
    }
    heartbeat_due_ = false;
    if (writing_.empty()) {
      if (leaving_) shutdown(socket_.native_handle(), SHUT_WR);
      return;
    }

    std::vector<asio::const_buffer> buffers;
    buffers.reserve(writing_.size());
    for (const Frame& frame : writing_)
      buffers.emplace_back(frame.bytes().data, frame.bytes().size);
    // The default condition would cut every write to 64 KiB.
    const auto unlimited = [](error_code error, size_t /*count*/) { return error ? 0 : SIZE_MAX; };
    asio::async_write(socket_, buffers, unlimited,
                      [self = shared_from_this(), reported](error_code error, size_t /*count*/) {
                        self->written(error, reported);
                      });
  }

  void start_frame(Frame frame) {
    frame.set_header(ledger_.stamp(frame.header()));
    writing_.push_back(std::move(frame));
  }

  void written(error_code error, size_t reported) {
    if (error || !socket_.is_open()) {
      close();
      return;
    }
    writing_.clear();
    if (reported > 0 && !leaving_) events_.on_written(reported);
    write();
  }

  void close() {
    if (!socket_.is_open()) return;
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): void in newer Boost
    if (!abandoned_) events_.on_closed();
  }

  asio::generic::stream_protocol::socket socket_;
  Timer linger_;
  Events events_;
  FrameReader reader_;
  FrameLedger ledger_;
  std::deque<Frame> waiting_;  // for the window
  std::vector<Frame> writing_;
  std::array<char, 4 * kibibyte> discarded_{};
  bool heartbeat_due_ = false;
  bool leaving_ = false;
  bool abandoned_ = false;
};

Link::Link(EventLoop& loop, Descriptor socket, Events events)
    : state_(std::make_shared<State>(loop, std::move(socket), std::move(events))) {
  state_->read();
}

Link::~Link() {
  state_->abandon();
}

void Link::send(Frame frame) {
  state_->send(std::move(frame));
}

void Link::consume() {
  state_->consume();
}

void Link::heartbeat() {
  state_->heartbeat();
}

void Link::say_goodbye(const Error& error) {
  state_->say_goodbye(error);
}

}  // namespace gpud::core::server
