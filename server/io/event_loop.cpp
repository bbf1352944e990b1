#include "server/io/event_loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <list>

#include "base/polling.hpp"

namespace gpud::core::server {

namespace asio = boost::asio;
using boost::system::error_code;

struct EventLoop::State {
  static void await(asio::signal_set& signal, const Callback& callback) {
    signal.async_wait([&signal, callback](error_code cancelled, int /*number*/) {
      if (cancelled) return;
      await(signal, callback);
      callback();
    });
  }

  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::list<asio::signal_set> signals;
  bool polls = false;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  asio::io_context& context = state_->context;
  // A client that has slept through its answer takes this long to wake and ask again.
  constexpr std::chrono::microseconds patience(300);
  const auto has_run = [&] { return context.poll() > 0; };
  while (context.run_one() > 0) {
    while (state_->polls && !context.stopped() && poll_briefly(has_run, patience)) continue;
  }
}

void EventLoop::set_polling(bool polls) {
  state_->polls = polls;
}

void EventLoop::stop() {
  state_->context.stop();
}

void EventLoop::post(Callback callback) {
  asio::post(state_->context, std::move(callback));
}

void EventLoop::on_signal(int signal, const Callback& callback) {
  State::await(state_->signals.emplace_back(state_->context, signal), callback);
}

asio::io_context& EventLoop::context() {
  return state_->context;
}

struct Timer::State {
  asio::steady_timer timer;
  uint64_t generation = 0;  // an expiry that is already queued cannot be cancelled
};

Timer::Timer(EventLoop& loop) : state_(new State{asio::steady_timer(loop.context())}) {}
Timer::~Timer() = default;

void Timer::start(std::chrono::duration<double> delay, Callback callback) {
  state_->timer.expires_after(std::chrono::ceil<std::chrono::steady_clock::duration>(delay));
  state_->timer.async_wait([weak = std::weak_ptr(state_), generation = ++state_->generation,
                            callback = std::move(callback)](error_code /*cancelled*/) {
    const auto state = weak.lock();
    if (state && state->generation == generation) callback();
  });
}

void Timer::cancel() {
  ++state_->generation;
}

struct ReadWatch::State {
  static void await(const std::shared_ptr<State>& state) {
    state->stream.async_wait(asio::posix::descriptor_base::wait_read, [state](error_code error) {
      if (!error && state->stream.is_open()) state->callback();
      if (!error && state->stream.is_open()) await(state);
    });
  }

  asio::posix::stream_descriptor stream;
  Callback callback;
};

ReadWatch::ReadWatch(EventLoop& loop, int descriptor, Callback callback)
    : state_(new State{{loop.context(), descriptor}, std::move(callback)}) {
  State::await(state_);
}

void ReadWatch::when_writable(Callback callback) {
  state_->stream.async_wait(asio::posix::descriptor_base::wait_write,
                            [state = state_, callback = std::move(callback)](error_code error) {
                              if (!error && state->stream.is_open()) callback();
                            });
}

ReadWatch::~ReadWatch() {
  state_->stream.release();
}

}  // namespace gpud::core::server
