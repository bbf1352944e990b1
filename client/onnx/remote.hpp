#pragma once

#include <gpud/gpud.hpp>

#include <chrono>
#include <functional>
#include <map>
#include <mutex>

namespace gpud::onnx {

/// What lasts as long as one session with a daemon.
struct Connection {
  explicit Connection(Session opened) : session(std::move(opened)), programs(session) {
    programs.share_across_shapes();
  }

  /// What a part of the model has on the device.
  struct Holding {
    virtual ~Holding() = default;

    /// Gives up all but the weights.
    virtual void make_room() = 0;
  };

  Session session;
  ProgramCache programs;
  std::map<const void*, std::unique_ptr<Holding>> holdings;  // by their owners
};

/// A device that is connected to again when its daemon goes. Any thread may call it.
class Remote {
 public:
  struct Options {
    std::string server, device;
    std::chrono::duration<double> patience{20};  // for another daemon to answer
  };

  /// Throws if no daemon answers.
  explicit Remote(Options options);

  /// The first that it had.
  const DeviceInfo& device() const { return device_; }

  /// Repeats the request after a lost session, and once after a lack of memory.
  void call(const std::function<void(Connection&)>& request);

  void release(const void* owner);

 private:
  std::unique_ptr<Connection> connect() const;
  void call_with_room(const std::function<void(Connection&)>& request);

  Options options_;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
  DeviceInfo device_;
};

}  // namespace gpud::onnx
