#include "server/worker/kernel_choices.hpp"

#include "server/io/channel.hpp"

namespace gpud::core::server {

void KernelChoices::learn(TuningRecord& record, const Device& device) {
  const std::lock_guard lock(mutex_);
  for (const Workload workload : workloads) {
    const std::optional<Candidate> kernel = record.choice(device, workload);
    if (!kernel) continue;
    expected_.erase(workload);
    chosen_.erase(workload);
    if (kernel->number != 0) chosen_[workload] = *kernel;
  }
}

void KernelChoices::expect(Undecided unscouted) {
  const std::lock_guard lock(mutex_);
  expected_ = std::move(unscouted);
}

Undecided KernelChoices::add_to(Tuning& tuning) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [workload, kernel] : chosen_) tuning[workload] = kernel;
  return expected_;
}

void KernelChoices::hurry(Workload workload) {
  const std::lock_guard lock(mutex_);
  if (hurried_.insert(workload).second)
    send_notice(inherited_channel, {Notice::Topic::kernel_wanted, name_of(workload)});
}

}  // namespace gpud::core::server
