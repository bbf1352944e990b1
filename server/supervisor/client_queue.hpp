#pragma once

#include <deque>

#include "server/io/reception.hpp"
#include "server/supervisor/background_check.hpp"

namespace gpud::core::server {

/// The clients that wait for a worker. A socket stays here until the worker has it, so that a dying
/// worker loses no new client.
class ClientQueue {
 public:
  ClientQueue(Reception& reception, const Settings& settings, const BackgroundCheck& check)
      : reception_(reception), settings_(settings), check_(check) {}

  bool is_empty() const { return clients_.empty(); }

  /// Refuses it if too many wait.
  void add(Caller caller, const std::string& device);

  /// For a worker that is ready.
  void offer_to(const Child& worker);

  /// Takes any of that worker's notices.
  void hear(const Notice& notice);

  void forget_worker() { offered_ = checks_told_ = 0; }
  void refuse_all(const Error& error);
  void reassure() const;

 private:
  Reception& reception_;
  const Settings& settings_;
  const BackgroundCheck& check_;
  std::deque<Caller> clients_;
  size_t offered_ = 0;  // from the front
  uint64_t checks_told_ = 0;
};

}  // namespace gpud::core::server
