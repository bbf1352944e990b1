#pragma once

#include "server/supervisor/discovery.hpp"
#include "server/supervisor/served_device.hpp"

namespace gpud::core::server {

/// Every device of the daemon: which there are, and which one a client gets.
class Fleet {
 public:
  Fleet(EventLoop& loop, const Settings& settings, Reception& reception, Callback on_change);

  /// Whether start-up is over: every probe has ended, and every device has opened or failed.
  bool is_settled() const { return is_settled_; }

  DeviceList list() const;
  std::vector<const ServedDevice*> devices() const;

  /// Why it should not be sent clients, or nothing.
  std::optional<std::string> unreadiness() const;

  Children& children() { return children_; }

  /// For an id, "auto", or a backend's name, which means its first working device. Throws if there
  /// is no such device.
  const Assignment& assignment_of(const std::string& device);

  /// The client waits if start-up could still change the answer.
  void serve(Caller caller);

  void reassure_waiting_clients() const;

  /// on_change follows once has_stopped() is true, unless it is already.
  void stop();
  bool has_stopped() const;

 private:
  void discover(size_t backend);
  void update();
  std::vector<DeviceInfo> infos() const;
  ServedDevice* choose(const std::string& device, bool is_for_kernels = false);
  Error explain_absence(const std::string& device, bool is_for_kernels = false) const;

  Reception& reception_;
  Children children_;
  TuningQueue tuning_{children_};
  BackgroundCheck::BusyBackends checking_;
  DeviceNumbers numbers_;
  Callback on_change_;
  std::list<Discovery> discoveries_;
  std::map<std::pair<size_t, int>, ServedDevice> devices_;  // by backend, then number
  std::multimap<size_t, UnavailableBackend> unavailable_;   // by backend
  std::multimap<size_t, Advice> remedies_;                  // for those
  std::deque<Caller> waiting_;
  bool is_settled_ = false;
};

}  // namespace gpud::core::server
