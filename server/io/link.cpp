#include "server/io/link.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "protocol/wire/codec.hpp"
#include "server/process/log.hpp"

namespace gpud::core::server {

class Link::State : public std::enable_shared_from_this<State> {
 public:
  using Clock = std::chrono::steady_clock;

  State(EventLoop& loop, const SessionLimits& limits, Events events)
      : loop_(loop),
        max_frame_(limits.max_frame),
        events_(std::move(events)),
        linger_(loop),
        more_input_(loop) {
    exchange.limit_ops(limits.max_ops);
  }

  void use(Stream stream) {
    disconnect();
    stream_ = std::move(stream);
    reader_.emplace(max_frame_);
    watch_.emplace(loop_, stream_.socket().get(), [this] { shared_from_this()->read(); });
    read_soon();  // TLS may hold what came with the hello
  }

  bool is_connected() const { return static_cast<bool>(stream_); }

  // The owner may reply at once, and so come back here.
  void write() {
    if (!stream_ || is_blocked_ || std::exchange(is_writing_, true)) return;
    Exchange::Progress progress = Exchange::Progress::wrote;
    while (progress == Exchange::Progress::wrote) {
      progress = exchange.write(stream_);
      if (const size_t count = exchange.take_started_bytes(); count > 0 && !is_leaving) {
        last_active = Clock::now();
        events_.on_written(count);
        if (progress == Exchange::Progress::idle) progress = Exchange::Progress::wrote;
      }
    }
    is_writing_ = false;
    // A broken stream is left to read(), which may yet find the client's last words.
    if (progress == Exchange::Progress::idle && is_leaving)
      shutdown(stream_.socket().get(), SHUT_WR);
    if (progress != Exchange::Progress::blocked) return;
    is_blocked_ = true;
    watch_->when_writable([this] {
      is_blocked_ = false;
      shared_from_this()->write();
    });
  }

  void heartbeat(std::chrono::duration<double> patience) {
    if (stream_ && is_unanswered(patience)) {
      shutdown(stream_.socket().get(), SHUT_RDWR);  // read() ends the link
      return;
    }
    if (std::exchange(has_heard_, false) || exchange.holds_frames()) exchange.request_heartbeat();
    write();
  }

  // Closing with input unread would reset the connection, and the client could lose the goodbye.
  // So input is discarded until the client closes, or time runs out.
  void leave_with(const Reply& last) {
    if (std::exchange(is_leaving, true)) return;
    exchange.hold();
    exchange.queue_unnumbered(encode(last));
    write();
    linger_.start(stream_ ? linger_time : std::chrono::seconds(0),
                  [self = shared_from_this()] { self->end(false); });
  }

  void abandon() {
    has_ended_ = true;
    if (!is_leaving) disconnect();
  }

  Exchange exchange;
  bool is_leaving = false;
  Clock::time_point last_active = Clock::now();

 private:
  /// The machine of a client that does not read still acknowledges TCP's probes.
  bool is_unanswered(std::chrono::duration<double> time) const {
    tcp_info state{};
    socklen_t size = sizeof state;
    return getsockopt(stream_.socket().get(), IPPROTO_TCP, TCP_INFO, &state, &size) == 0 &&
           state.tcpi_retransmits + state.tcpi_probes >= 2 &&
           std::chrono::milliseconds(state.tcpi_last_ack_recv) > time;
  }

  void read_soon() {
    more_input_.start({}, [this] { shared_from_this()->read(); });
  }

  /// Leaves other clients a turn after about a chunk.
  void read() {
    for (size_t total = 0; stream_;) {
      std::array<std::byte, 4 * kibibyte> discarded;
      const MutableBytes space =
          is_leaving ? MutableBytes{discarded.data(), discarded.size()} : reader_->space();
      const std::optional<size_t> count = stream_.receive(space);
      if (!count) {
        end(!is_leaving);
        return;
      }
      if (!is_leaving && *count > 0) receive(*count);
      if (*count < space.size) return;
      total += *count;
      if (total >= transfer_chunk_size) {
        read_soon();
        return;
      }
    }
  }

  void receive(size_t count) {
    last_active = Clock::now();
    try {
      reader_->advance(count);
      bool ended_frame = false;
      bool had_request = false;
      for (std::optional<Frame> frame; stream_ && !is_leaving && (frame = reader_->take());) {
        ended_frame = true;
        had_request = had_request || frame->header().has_message();
        handle(std::move(*frame));
      }
      if (had_request && !has_ended_ && events_.after_requests) events_.after_requests();
      has_heard_ = has_heard_ || !ended_frame;
      write();
    } catch (const std::exception& exception) {
      warn_sparingly(text("closing a connection: ", exception.what()));
      leave_with(Goodbye{to_error(exception)});
    }
  }

  void handle(Frame frame) {
    if (!frame.header().has_message()) {
      exchange.receive(frame.header());
      return;
    }
    Request request = decode_request(frame);
    check_numbering(request, frame);
    const auto* batch = std::get_if<Batch>(&request);
    exchange.receive(frame.header(), batch ? batch->commands.size() : 0);
    if (std::holds_alternative<Hello>(request))
      fail(ErrorKind::protocol, "only a client's first message may be hello");
    if (std::holds_alternative<Close>(request)) {
      end(false);
    } else {
      events_.on_request(request, std::move(frame));
    }
  }

  void disconnect() {
    watch_.reset();
    more_input_.cancel();
    stream_ = {};
    is_blocked_ = false;
    exchange.detach();
  }

  void end(bool may_resume) {
    disconnect();
    if (!std::exchange(has_ended_, has_ended_ || !may_resume)) events_.on_end(may_resume);
  }

  EventLoop& loop_;
  uint64_t max_frame_;
  Events events_;
  Timer linger_;
  Timer more_input_;
  Stream stream_;
  std::optional<ReadWatch> watch_;
  std::optional<FrameReader> reader_;
  bool is_writing_ = false;
  bool is_blocked_ = false;
  bool has_heard_ = false;  // part of a frame, since the last heartbeat
  bool has_ended_ = false;  // as far as the owner is to know
};

Link::Link(EventLoop& loop, const SessionLimits& limits, Events events)
    : state_(std::make_shared<State>(loop, limits, std::move(events))) {}

Link::~Link() {
  state_->abandon();
}

void Link::attach(Stream& stream, const Hello& hello, Welcome welcome) {
  Exchange& exchange = state_->exchange;
  exchange.require_resumable(hello.received);
  state_->use(std::move(stream));
  exchange.attach(hello.received);
  welcome.received = exchange.last_received();
  exchange.queue_unnumbered(encode(welcome));
  flush();
}

bool Link::is_attached() const {
  return state_->is_connected();
}

bool Link::is_leaving() const {
  return state_->is_leaving;
}

void Link::send(Frame frame) {
  if (!state_->is_leaving) state_->exchange.queue(std::move(frame));
}

void Link::consume() {
  state_->exchange.consume();
}

void Link::flush() {
  state_->write();
}

void Link::tell_of_draining() {
  if (state_->is_leaving) return;
  state_->exchange.queue_unnumbered(encode(Draining{}));
  flush();
}

void Link::heartbeat(std::chrono::duration<double> patience) {
  state_->heartbeat(std::max<decltype(patience)>(patience, least_patience));
}

void Link::say_goodbye(const Error& error) {
  state_->leave_with(Goodbye{error});
}

uint64_t Link::queued_ops() const {
  return state_->exchange.held_ops();
}

std::chrono::steady_clock::duration Link::idle_time() const {
  const bool is_busy = state_->exchange.holds_frames() || !state_->exchange.is_flushed();
  return is_busy ? State::Clock::duration{} : State::Clock::now() - state_->last_active;
}

void Link::refuse(EventLoop& loop, Stream stream, const Reply& answer) {
  Link link(loop, {}, {});
  link.state_->use(std::move(stream));
  link.state_->leave_with(answer);
}

}  // namespace gpud::core::server
