#pragma once

#include "server/io/channel.hpp"
#include "server/io/reception.hpp"
#include "server/worker/scheduler.hpp"

namespace gpud::core::server {

/// A worker's sessions and their links, from hello until their memory is given back. It belongs to
/// the network thread.
class Clients {
 public:
  Clients(EventLoop& loop, const Settings& settings, const Workbench& bench, Scheduler& scheduler,
          Callback on_last_gone)
      : loop_(loop),
        settings_(settings),
        bench_(bench),
        scheduler_(scheduler),
        on_last_gone_(std::move(on_last_gone)) {}

  bool is_empty() const { return clients_.empty(); }
  size_t count() const { return clients_.size(); }

  /// As Reception::OnGuest. A new session is told of this device.
  void welcome(Guest& guest, const DeviceInfo& device, const Limits& limits);

  /// For those who come to resume a session of the worker before this one. It may be empty.
  void explain_lost_sessions(std::string cause) { cause_of_loss_ = std::move(cause); }

  void send_replies(Session& session);

  /// Once a second.
  void tick(const KeyRing& keys);

  void wake_those_awaiting_scout();

  void tell_of_draining();

  /// Ends the sessions that have lost their connection, or been idle for at least this long.
  void dismiss(const Error& reason, Seconds least_idle_time);

  /// Sets what it knows of a notice of usage.
  void report(Notice& notice) const;

 private:
  struct Client {
    explicit Client(EventLoop& loop) : grace(loop) {}

    std::shared_ptr<Session> session;
    std::shared_ptr<Account> account;
    Owner owner;
    Welcome welcome;
    SessionUsage usage;
    std::chrono::steady_clock::time_point opened = std::chrono::steady_clock::now();
    std::optional<Link> link;
    Timer grace;
  };

  Client& open(const Guest& guest, const DeviceInfo& device, const Limits& limits);
  Client& find_resumed(const Guest& guest);
  void receive(Client& client, Request& request, Frame frame);
  void handle_end(Client& client, bool may_resume);
  void remove(Client& client, const char* why);

  EventLoop& loop_;
  const Settings& settings_;
  const Workbench& bench_;
  Scheduler& scheduler_;
  Callback on_last_gone_;
  std::string cause_of_loss_;
  std::map<const Session*, Client> clients_;
  std::map<std::string, std::shared_ptr<Account>> accounts_;  // by Owner::group
  Totals totals_;
};

}  // namespace gpud::core::server
