#include "server/tuning/tuner.hpp"

#include <sys/resource.h>

#include "server/device/card_use.hpp"
#include "server/device/open_device.hpp"
#include "server/io/channel.hpp"
#include "server/state/tuning_record.hpp"
#include "server/trials/trials.hpp"
#include "server/tuning/trial.hpp"

namespace gpud::core::server {
namespace {

/// A tile that barely wins on a square of whole tiles may lose more on any other size.
constexpr double least_gain_over_default = 1.03;

struct ClientCame : std::exception {};

class Tuner {
 public:
  Tuner(const Settings& settings, const Assignment& assignment)
      : assignment_(assignment),
        open_(settings, assignment),
        card_use_(assignment.card_use_file, open_.hardware()),
        record_(settings.state_dir, open_.info) {}

  void scout_all() {
    std::vector<Workload> left = record_.unscouted(*open_.device);
    const auto put_first = [&](const Notice& wanted, Descriptor /*socket*/) {
      std::ranges::stable_partition(
          left, [&](Workload workload) { return name_of(workload) == wanted.reason; });
    };
    EventLoop loop;
    ChannelReader supervisor(loop, inherited_channel, put_first, [] {});
    while (!left.empty()) {
      supervisor.drain();
      if_memory_allows(&Tuner::scout, left.front());
      left.erase(left.begin());
    }
    open_.device->finish();
  }

  void tune_all() {
    try {
      for (const Workload workload : record_.unfinished(*open_.device))
        if_memory_allows(&Tuner::tune, workload);
    } catch (const ClientCame&) {
      send_notice(inherited_channel, {Notice::Topic::gave_way});
    }
    open_.device->finish();
  }

 private:
  void if_memory_allows(void (Tuner::*step)(Workload), Workload workload) {
    try {
      (this->*step)(workload);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      log(LogLevel::info, name_of(workload), " is left for the next start: ", error.what());
    }
    open_.pool.trim();
  }

  void scout(Workload workload) {
    Trial trial(*open_.device, open_.info, open_.pool, open_.limits, workload);
    const std::vector<Candidate> kernels = open_.device->candidates(workload);
    const auto first = std::ranges::find_if(kernels, [&](const Candidate& kernel) {
      return is_known_good(kernel) && attempt(trial, kernel, [&] { trial.check(kernel); });
    });
    std::string& scouted = record_.findings(workload).scouted;
    scouted = first != kernels.end() ? first->name : "default";
    log(LogLevel::info, name_of(workload), " starts with ", scouted);
    publish();
  }

  void tune(Workload workload) {
    give_way_to_clients();
    Trial trial(*open_.device, open_.info, open_.pool, open_.limits, workload);
    TuningRecord::Findings& findings = record_.findings(workload);
    std::vector<Candidate> kernels = open_.device->candidates(workload);
    kernels.insert(kernels.begin(), {.name = "default"});
    std::vector<Candidate> untimed;
    for (const Candidate& kernel : kernels) {
      if (findings.gflops.contains(kernel.name)) continue;
      if (attempt(trial, kernel, [&] { trial.prepare(kernel); })) untimed.push_back(kernel);
    }
    give_way_to_clients();
    trial.warm_up();
    for (const Candidate& kernel : untimed) {
      attempt(trial, kernel, [&] {
        const double gflops = trial.measure(kernel);
        give_way_to_clients();  // who would have slowed it
        findings.gflops.emplace(kernel.name, gflops);
      });
    }

    std::erase_if(kernels,
                  [&](const Candidate& kernel) { return findings.rejected.contains(kernel.name); });
    std::ranges::stable_sort(kernels, std::greater(), [&](const Candidate& kernel) {
      // A software device is tuned only to test the candidates, however slow they are there.
      const bool goes_last = open_.info.kind == DeviceKind::software && kernel.number == 0;
      const double head_start = kernel.number == 0 ? least_gain_over_default : 1;
      return goes_last ? 0.0 : head_start * findings.gflops.at(kernel.name);
    });
    const auto best = std::ranges::find_if(kernels, [&](const Candidate& kernel) {
      return kernel.number == 0 || attempt(trial, kernel, [&] { trial.check(kernel); });
    });
    findings.chosen = best != kernels.end() ? best->name : "default";
    log(LogLevel::info, name_of(workload), " uses ", findings.chosen);
    publish();
  }

  void publish() {
    record_.save();
    send_notice(inherited_channel, {Notice::Topic::tuned, record_.dump()});
  }

  void give_way_to_clients() const {
    if (assignment_.role == Role::tuner && card_use_.was_used_since(started_)) throw ClientCame();
  }

  /// False if the kernel is rejected, now or before.
  bool attempt(Trial& trial, const Candidate& kernel, const std::function<void()>& action) {
    const Workload workload = trial.workload();
    auto& rejected = record_.findings(workload).rejected;
    if (rejected.contains(kernel.name)) return false;
    give_way_to_clients();
    const std::string name = text(name_of(workload), " with ", kernel.name);
    if (const std::optional<Error> error = run_trial(assignment_, name, action)) {
      // This throws too if the device is full, which is no fault of the kernel's.
      if (error->kind() == ErrorKind::out_of_memory) trial.prepare({});
      rejected[kernel.name] = error->what();
      log(LogLevel::info, "not running ", name, ": ", error->what());
      publish();  // it may be the one that was scouted
      return false;
    }
    record_.save();
    return true;
  }

  const Assignment& assignment_;
  const CardUse::Clock::time_point started_ = CardUse::Clock::now();
  OpenDevice open_;
  CardUse card_use_;
  TuningRecord record_;
};

}  // namespace

void run_scout(const Settings& settings, const Assignment& assignment) {
  Tuner(settings, assignment).scout_all();
}

void run_tuner(const Settings& settings, const Assignment& assignment) {
  setpriority(PRIO_PROCESS, 0, 10);
  Tuner(settings, assignment).tune_all();
}

}  // namespace gpud::core::server
