#include "server/supervisor/tuning_queue.hpp"

#include <algorithm>

namespace gpud::core::server {

void TuningQueue::add(const Assignment& device, const Hardware& card,
                      TuningJob::TellWorker tell_worker) {
  if (find(device.id) != nullptr) return;
  jobs_.emplace_back(children_, device, card, std::move(tell_worker),
                     [this] { timer_.start({}, [this] { advance(); }); });
}

void TuningQueue::hurry(const std::string& device_id, const Notice& wanted) {
  if (TuningJob* job = find(device_id)) job->hurry(wanted);
}

void TuningQueue::give_way() {
  for (TuningJob& job : jobs_) job.give_up_memory();
}

void TuningQueue::stop() {
  jobs_.clear();
  timer_.cancel();
}

TuningJob* TuningQueue::find(const std::string& device_id) {
  const auto found = std::ranges::find_if(
      jobs_, [&](const TuningJob& job) { return job.device_id() == device_id && !job.is_done(); });
  return found != jobs_.end() ? &*found : nullptr;
}

void TuningQueue::advance() {
  std::erase_if(jobs_, [](const TuningJob& job) { return job.is_done(); });
  if (jobs_.empty() || std::ranges::any_of(jobs_, &TuningJob::is_running)) return;
  const auto next = std::ranges::find_if(jobs_, &TuningJob::may_resume);
  if (next != jobs_.end()) {
    next->resume();
  } else {
    timer_.start(CardUse::quiet_time / 4.0, [this] { advance(); });
  }
}

}  // namespace gpud::core::server
