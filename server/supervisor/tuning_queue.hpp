#pragma once

#include <list>

#include "server/supervisor/tuning_job.hpp"

namespace gpud::core::server {

/// Scouts run side by side. Tuners follow them one at a time, since several devices may be one
/// card, and only on a card that no client is using.
class TuningQueue {
 public:
  explicit TuningQueue(Children& children) : children_(children), timer_(children.loop()) {}

  /// As TuningJob. Does nothing for a device that is already in the queue.
  void add(const Assignment& device, const Hardware& card, TuningJob::TellWorker tell_worker);

  /// Takes the `kernel_wanted` of a device's worker.
  void hurry(const std::string& device_id, const Notice& wanted);

  /// Ends the scouts and the tuner for a while, so that clients can have their memory.
  void give_way();

  void stop();

 private:
  TuningJob* find(const std::string& device_id);
  void advance();

  Children& children_;
  std::list<TuningJob> jobs_;
  Timer timer_;
};

}  // namespace gpud::core::server
