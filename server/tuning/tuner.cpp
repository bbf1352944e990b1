#include "server/tuning/tuner.hpp"

#include <sys/resource.h>

#include "server/device/open_device.hpp"
#include "server/io/channel.hpp"
#include "server/state/tuning_record.hpp"
#include "server/trials/trials.hpp"
#include "server/tuning/trial.hpp"

namespace gpud::core::server {
namespace {

class Tuner {
 public:
  Tuner(const Settings& settings, const Assignment& assignment)
      : assignment_(assignment),
        open_(settings, assignment),
        record_(settings.state_dir, open_.info) {}

  void run() {
    for (const Workload workload : record_.unfinished(*open_.device)) {
      try {
        tune(workload);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::out_of_memory) throw;
        log(LogLevel::info, name_of(workload), " is left for the next start: ", error.what());
      }
      open_.pool.trim();
    }
    open_.device->finish();
  }

 private:
  void tune(Workload workload) {
    Trial trial(*open_.device, open_.info, open_.pool, open_.limits, workload);
    TuningRecord::Findings& findings = record_.findings(workload);
    std::vector<Candidate> kernels = open_.device->candidates(workload);
    kernels.insert(kernels.begin(), {.name = "default"});
    std::vector<Candidate> untimed;
    for (const Candidate& kernel : kernels) {
      if (findings.gflops.contains(kernel.name)) continue;
      if (attempt(trial, kernel, [&] { trial.prepare(kernel); })) untimed.push_back(kernel);
    }
    trial.warm_up();
    for (const Candidate& kernel : untimed) {
      attempt(trial, kernel, [&] { findings.gflops.emplace(kernel.name, trial.measure(kernel)); });
    }

    std::erase_if(kernels,
                  [&](const Candidate& kernel) { return findings.rejected.contains(kernel.name); });
    std::ranges::stable_sort(kernels, std::greater(), [&](const Candidate& kernel) {
      // A software device is tuned only to test the candidates, however slow they are there.
      const bool goes_last = open_.info.kind == DeviceKind::software && kernel.number == 0;
      return goes_last ? 0.0 : findings.gflops.at(kernel.name);
    });
    const auto best = std::ranges::find_if(kernels, [&](const Candidate& kernel) {
      return kernel.number == 0 || attempt(trial, kernel, [&] { trial.check(kernel); });
    });
    findings.chosen = best != kernels.end() ? best->name : "default";
    log(LogLevel::info, name_of(workload), " uses ", findings.chosen);
    record_.save();
    send_notice(inherited_channel, {Notice::Topic::tuned, record_.dump()});
  }

  /// False if the kernel is rejected, now or before.
  bool attempt(Trial& trial, const Candidate& kernel, const std::function<void()>& action) {
    const Workload workload = trial.workload();
    auto& rejected = record_.findings(workload).rejected;
    if (rejected.contains(kernel.name)) return false;
    const std::string name = text(name_of(workload), " with ", kernel.name);
    if (const std::optional<Error> error = run_trial(assignment_, name, action)) {
      // This throws too if the device is full, which is no fault of the kernel's.
      if (error->kind() == ErrorKind::out_of_memory) trial.prepare({});
      rejected[kernel.name] = error->what();
      log(LogLevel::info, "not running ", name, ": ", error->what());
    }
    record_.save();
    return !rejected.contains(kernel.name);
  }

  const Assignment& assignment_;
  OpenDevice open_;
  TuningRecord record_;
};

}  // namespace

void run_tuner(const Settings& settings, const Assignment& assignment) {
  setpriority(PRIO_PROCESS, 0, 10);
  Tuner(settings, assignment).run();
}

}  // namespace gpud::core::server
