#pragma once

// Boost.Asio behind a header that is cheap to include. Callbacks run on the thread inside run(),
// never after the object that took them is destroyed, and may destroy that object.

#include <chrono>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace gpud::core::server {

using Callback = std::function<void()>;

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  /// Returns after stop().
  void run();

  /// Whether to poll briefly after each event, before sleeping. At first it does not.
  void set_polling(bool polls);

  void stop();

  /// The one method that any thread may call.
  void post(Callback callback);

  /// For as long as the loop lives.
  void on_signal(int signal, const Callback& callback);

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  /// Replaces any earlier callback.
  void start(std::chrono::duration<double> delay, Callback callback);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls back for as long as a descriptor, which must outlive it, is readable.
class ReadWatch {
 public:
  ReadWatch(EventLoop& loop, int descriptor, Callback callback);
  ~ReadWatch();

  /// Once, when the descriptor has room for output. Not while such a call is pending.
  void when_writable(Callback callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gpud::core::server
