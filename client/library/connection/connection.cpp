#include "client/library/connection/connection.hpp"

#include "base/os/interruption.hpp"
#include "base/polling.hpp"
#include "client/library/connection/steps.hpp"
#include "protocol/wire/codec.hpp"

namespace gpud::core::client {
namespace {

using namespace std::chrono_literals;

/// A socket that is silent for a quarter of the timeout, and at least this, is given up for
/// another.
constexpr Milliseconds least_silence = 3s;

constexpr Milliseconds first_retry_delay = 10ms;
constexpr Milliseconds longest_retry_delay = 1s;

/// Long enough for a tunnel to restart, or a crowd to pass. A daemon that restarts has lost the
/// session anyway.
constexpr Milliseconds longest_refusal = 2s;

constexpr Milliseconds longest_polled_wait = 10ms;
constexpr std::chrono::microseconds polling_margin = 300us;

constexpr size_t quickly_sent = 64 * kibibyte;
constexpr Milliseconds longest_close = 2s;

/// The daemon's own word.
class Dismissal : public Error {
 public:
  explicit Dismissal(const Error& error) : Error(error) {}
};

Milliseconds silence_limit(const Route& route) {
  return std::max(route.timeout / 4, least_silence);
}

/// False once the daemon has closed.
bool discard_input(const Descriptor& socket) {
  std::array<std::byte, 4 * kibibyte> unread;
  std::optional<size_t> count = unread.size();
  for (size_t total = 0; count > 0U && total < window_size; total += unread.size())
    count = receive_now(socket.get(), {unread.data(), unread.size()});
  return count.has_value();
}

}  // namespace

Connection::Connection(Route route, const std::string& device, OnReply on_reply,
                       uint64_t crowding_below)
    : route_(std::move(route)), on_reply_(std::move(on_reply)), crowding_below_(crowding_below) {
  check_device_name(device);
  stream_ = Stream(in_step("connect", [&] { return route_.dial(route_.timeout); }), &traffic_);
  try {
    greet(device, Clock::now() + route_.timeout);
  } catch (const Error& error) {
    fail_to_greet(route_, error);
  }
  crowding_below_ = any_crowding;
}

template <class Action>
void Connection::guarded(const Action& action) {
  require_open();
  try {
    action();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& exception) {
    end(exception.what(), {});
    throw;
  }
}

void Connection::queue(Frame frame, size_t ops, ConstBytes lent) {
  guarded([&] { exchange_.queue(std::move(frame), ops, lent); });
}

void Connection::flush() {
  pump_until([this] { return exchange_.is_flushed(); });
}

void Connection::wait_until(const std::function<bool()>& is_done) {
  flush();
  if (is_done()) return;
  const Clock::time_point start = Clock::now();
  guarded([&] { poll_when_due(is_done); });
  pump_until(is_done);
  last_wait_ = Clock::now() - start;
}

// A loop's waits are alike, and waking from sleep takes a few percent of a short one. A CPU device
// may need this very core.
void Connection::poll_when_due(const std::function<bool()>& is_done) {
  const auto has_news = [&] { return is_done() || !is_attached_ || read(); };
  const Clock::time_point due = Clock::now() + last_wait_;
  const bool is_gpu = welcome_.device && welcome_.device->kind < DeviceKind::cpu;
  if (poll_briefly(has_news) || !is_gpu || last_wait_ > longest_polled_wait) return;
  while (!is_done() && is_attached_ && Clock::now() < due + polling_margin) {
    const bool has_room = write();
    const Clock::time_point now = Clock::now();
    const auto nap = std::chrono::floor<Milliseconds>(due - polling_margin - now);
    if (nap > 0ms) wait_for(stream_.socket(), !has_room, now + nap);
    if (!has_news() && !try_yielding()) return;
  }
}

void Connection::poll() {
  guarded([&] {
    while (is_attached_ && read()) continue;  // the daemon's window bounds this
    is_attached_ ? check_for_silence() : note_progress();
    if (!is_attached_) resume();
    write();
  });
}

// It reads while it waits to write, or two sides that both write could block each other. If the
// daemon has closed, reading also finds its goodbye.
void Connection::pump_until(const std::function<bool()>& is_done) {
  guarded([&] {
    note_progress();
    for (;;) {
      if (!is_attached_ && is_done()) return;
      if (!is_attached_) resume();
      const bool has_room = write();
      if (is_done()) return;
      check_for_interruption();  // a long transfer may never have to wait
      if (read() || !is_attached_) continue;
      if (!wait_for(stream_.socket(), !has_room, Clock::now() + interrupt_check_interval))
        check_for_silence();
    }
  });
}

void Connection::close() noexcept {
  end("it was closed", exchange_.bytes_in_flight() > quickly_sent ? longest_close : 0ms);
}

// A socket that is closed with input unread, or gets more, throws away what it has not yet sent.
void Connection::end(const std::string& reason, Milliseconds patience) noexcept {
  try {
    if (end_reason_.empty()) end_reason_ = "the session has ended: " + reason;
    if (is_attached_ && !fork_guard_.is_inherited()) {
      exchange_.hold();
      exchange_.queue_unnumbered(encode(Close{}));
      const Clock::time_point deadline = Clock::now() + patience;
      for (bool has_room = write(); discard_input(stream_.socket()); has_room = write()) {
        if (!wait_without_interruption(stream_.socket(), !has_room, deadline)) break;
      }
    }
  } catch (const std::bad_alloc&) {
    is_attached_ = false;  // the daemon frees the session after its grace period
  }
  is_attached_ = false;
  stream_ = {};
}

void Connection::require_open() const {
  fork_guard_.require_own();  // an interrupt check may fork in the middle of a wait
  if (!end_reason_.empty()) fail(ErrorKind::state_lost, end_reason_);
}

void Connection::cancel() {
  wants_cancel_ = false;
  cancelled_ = exchange_.last_queued();
  if (is_attached_) exchange_.queue_unnumbered(encode(Cancel{cancelled_}));
}

bool Connection::write() {
  if (wants_cancel_) cancel();
  Exchange::Progress progress = exchange_.write(stream_);
  if (progress == Exchange::Progress::wrote) last_heard_ = Clock::now();
  while (progress == Exchange::Progress::wrote) progress = exchange_.write(stream_);
  return progress != Exchange::Progress::blocked;
}

bool Connection::read() {
  require_open();  // an interrupt check may have closed it
  const std::optional<size_t> count = stream_.receive(reader_->space());
  if (!count && !is_attached_) throw closing_of(route_);
  if (!count)
    drop({ErrorKind::state_lost,
          text("lost the connection to ", route_.name, ", and the session's tensors with it")});
  if (count.value_or(0) == 0) return false;
  last_heard_ = Clock::now();
  if (is_attached_) last_progress_ = last_heard_;
  reader_->advance(*count);
  while (std::optional<Frame> frame = reader_->take()) handle(*frame);
  return true;
}

void Connection::handle(Frame& frame) {
  exchange_.receive(frame.header());
  if (!frame.header().has_message()) return;
  Reply reply = decode_reply(frame);
  check_numbering(reply, frame);
  if (const auto* goodbye = std::get_if<Goodbye>(&reply)) throw Dismissal(goodbye->error);
  if (const auto* declined = std::get_if<Declined>(&reply)) {
    if (crowding_below_ != any_crowding) throw TooCrowded(*declined);
    fail(ErrorKind::protocol, "the daemon declined a session that had no condition");
  }

  auto* welcome = std::get_if<Welcome>(&reply);
  if (is_attached_ == (welcome != nullptr)) {
    fail(ErrorKind::protocol, "the daemon's first message, and no other, must be welcome");
  }
  if (welcome) {
    take_welcome(*welcome);
  } else if (std::holds_alternative<Draining>(reply)) {
    is_draining_ = true;
  } else {
    // Watching a program should not change its figures.
    if (std::holds_alternative<ProfilePart>(reply)) traffic_.received -= frame.bytes().size;
    exchange_.consume();
    on_reply_(reply, {frame.payload().data, frame.payload().size});
  }
}

void Connection::take_welcome(Welcome& welcome) {
  check_versions(protocol_version, welcome.greeting.protocol);
  if (was_welcomed_ && welcome.session != welcome_.session)
    fail(ErrorKind::protocol, "the daemon resumed another session");
  exchange_.attach(welcome.received);
  is_attached_ = true;
  if (std::exchange(peer_received_, welcome.received) != welcome.received) note_progress();
  if (cancelled_ > 0) exchange_.queue_unnumbered(encode(Cancel{cancelled_}));
  if (std::exchange(was_welcomed_, true)) return;
  exchange_.limit_ops(welcome.limits.max_ops);
  welcome_ = std::move(welcome);
}

void Connection::note_progress() {
  last_heard_ = last_progress_ = Clock::now();
}

void Connection::check_for_silence() {
  const Clock::duration silence = Clock::now() - last_heard_;
  if (silence > route_.timeout) throw silence_of(route_);
  if (silence > silence_limit(route_) && !welcome_.session.empty()) drop(silence_of(route_));
}

void Connection::drop(const Error& cause) {
  is_attached_ = false;
  stream_ = {};
  drop_cause_ = cause;
}

void Connection::greet(const std::string& device, Clock::time_point deadline) {
  const Clock::duration patience = deadline - Clock::now();
  Opening(stream_, route_, device, route_.asks_for_kernels).finish(deadline);
  reader_.emplace();
  exchange_.detach();
  Hello hello;
  hello.session = welcome_.session;
  hello.received = exchange_.last_received();
  hello.crowding_below = crowding_below_;
  exchange_.queue_unnumbered(encode(hello));
  while (!is_attached_) {
    const bool has_room = write();
    if (!read() && !wait_for(stream_.socket(), !has_room, Clock::now() + patience))
      throw silence_of(route_);
  }
}

void Connection::resume() {
  require_open();
  const Error cause = drop_cause_.value();
  const auto is_refused_for_good = [this, start = Clock::now()] {
    return Clock::now() - start > longest_refusal || is_draining_;
  };
  for (Milliseconds delay = first_retry_delay; !welcome_.session.empty();
       delay = std::min(2 * delay, longest_retry_delay)) {
    const auto left =
        std::chrono::ceil<Milliseconds>(last_progress_ + route_.timeout - Clock::now());
    if (left <= 0ms) break;
    try {
      const Milliseconds patience = std::min(left, silence_limit(route_));
      Descriptor socket = route_.dial(patience);
      require_open();
      stream_ = Stream(std::move(socket), &traffic_);
      greet(welcome_.device.value_or(DeviceInfo{}).id, Clock::now() + patience);
      return;
    } catch (const Dismissal& goodbye) {
      if (is_attached_ || goodbye.kind() == ErrorKind::denied) throw;
      if (goodbye.kind() != ErrorKind::unavailable || is_refused_for_good())
        fail(ErrorKind::state_lost, "lost the connection to ", route_.name, ": ", goodbye.what());
    } catch (const Refused&) {
      if (is_refused_for_good()) break;
    } catch (const Error& error) {
      require_open();
      if (error.kind() != ErrorKind::unavailable && error.kind() != ErrorKind::timeout) throw;
    }
    pause_for(std::min(delay, left));
  }
  throw Error(cause);
}

}  // namespace gpud::core::client
