#pragma once

#include <map>

#include "server/device/card_use.hpp"
#include "server/device/host_budget.hpp"
#include "server/io/channel.hpp"
#include "server/process/settings.hpp"

namespace gpud::core::server {

/// How long a child that works in the background stays away, after a client ran short of memory.
constexpr Seconds time_to_give_way{10};

class Child;

/// Starts the daemon's own program again as a probe or in a Role, and reaps it.
class Children {
 public:
  Children(EventLoop& loop, const Settings& settings);

  EventLoop& loop() { return loop_; }
  const Settings& settings() const { return settings_; }
  CardUse use_of(const Hardware& card) const { return {card_use_file_.get(), card}; }

 private:
  friend class Child;
  void reap();
  Spawned spawn(Assignment assignment) const;

  EventLoop& loop_;
  const Settings& settings_;
  std::string program_;
  HostLedger ledger_;
  Descriptor card_use_file_ = CardUse::make_file();
  std::map<pid_t, Child*> running_;
};

/// Destroying it kills the process.
class Child {
 public:
  struct Events {
    std::function<void(const Notice&)> on_notice;

    /// After the last notice; it may destroy the child. `how` completes "it ...", and is empty for
    /// a clean exit.
    std::function<void(const std::string& how)> on_exit;
  };

  Child(Children& children, const Assignment& assignment, Events events);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return process_.pid; }
  bool send(const Notice& notice, int socket = -1) const;
  void ask_to_stop() const;
  void kill() const;

 private:
  friend class Children;

  Children& children_;
  Events events_;
  Spawned process_;
  ChannelReader reader_;
  bool reaped_ = false;
};

}  // namespace gpud::core::server
