#include "server/supervisor/fleet.hpp"

#include <algorithm>
#include <ranges>

#include "server/supervisor/advice.hpp"
#include "server/supervisor/auto_choice.hpp"
#include "server/supervisor/physical_ids.hpp"
#include "server/supervisor/requirements.hpp"

namespace gpud::core::server {

Fleet::Fleet(EventLoop& loop, const Settings& settings, Reception& reception, Callback on_change)
    : reception_(reception),
      children_(loop, settings),
      numbers_(settings.state_dir),
      on_change_(std::move(on_change)) {
  for (size_t backend = 0; backend < backend_names.size(); ++backend) {
    if (looks_for(settings, backend_names[backend])) discover(backend);
  }
}

DeviceList Fleet::list() const {
  DeviceList list;
  for (const auto& [key, entry] : unavailable_) list.unavailable.push_back(entry);
  for (const auto& [key, advice] : remedies_) list.advice.push_back(advice);
  list.devices = infos();
  for (const auto& [key, device] : devices_)
    std::ranges::move(device.advice(), std::back_inserter(list.advice));
  std::ranges::move(advise_on_absences(list.devices, children_.settings()),
                    std::back_inserter(list.advice));
  return list;
}

std::vector<DeviceInfo> Fleet::infos() const {
  std::vector<DeviceInfo> all;
  std::vector<Hardware> hardware;
  for (const auto& [key, device] : devices_) {
    all.push_back(device.info());
    hardware.push_back(device.hardware());
  }
  assign_physical_ids(all, hardware);
  return all;
}

std::vector<const ServedDevice*> Fleet::devices() const {
  std::vector<const ServedDevice*> all;
  all.reserve(devices_.size());
  for (const auto& [key, device] : devices_) all.push_back(&device);
  return all;
}

std::optional<std::string> Fleet::unreadiness() const {
  if (!is_settled_) return "it is starting";
  return unmet_requirement(list(), children_.settings());
}

const Assignment& Fleet::assignment_of(const std::string& device) {
  const ServedDevice* chosen = choose(device);
  if (!chosen) throw explain_absence(device);
  return chosen->assignment();
}

void Fleet::serve(Caller caller) {
  const std::string device = caller.preface.device;
  const bool is_for_kernels = caller.preface.asks_for_kernels;
  if (ServedDevice* chosen = choose(device, is_for_kernels)) {
    chosen->serve(std::move(caller));
  } else if (is_settled_) {
    reception_.refuse(std::move(caller), explain_absence(device, is_for_kernels));
  } else if (waiting_.size() >= children_.settings().max_handshakes) {
    reception_.refuse(
        std::move(caller),
        {ErrorKind::unavailable,
         text(waiting_.size(),
              " clients are waiting for the daemon to start (gpud --max-handshakes)")});
  } else {
    waiting_.push_back(std::move(caller));
  }
}

void Fleet::reassure_waiting_clients() const {
  for (const Caller& caller : waiting_) caller.reassure();
  for (const auto& [key, device] : devices_) device.reassure_waiting_clients();
}

void Fleet::stop() {
  discoveries_.clear();
  tuning_.stop();
  waiting_.clear();
  for (auto& [key, device] : devices_) device.stop();
}

bool Fleet::has_stopped() const {
  return std::ranges::none_of(std::views::values(devices_), &ServedDevice::is_running);
}

void Fleet::discover(size_t backend) {
  const auto on_device = [this, backend](const Assignment& assignment, int number,
                                         const ProbedDevice& probed) {
    if (!serves(children_.settings(), assignment.id)) return;
    const auto trim_all = [this] {
      tuning_.give_way();
      for (auto& [key, device] : devices_) device.free_memory();
    };
    devices_.try_emplace({backend, number}, children_, reception_, tuning_, checking_, assignment,
                         probed, WorkerEvents{[this] { update(); }, trim_all});
  };
  const auto on_unavailable = [this, backend](const UnavailableBackend& entry,
                                              const std::string& command) {
    log(LogLevel::warning, entry.backend, entry.driver.empty() ? "" : " driver ", entry.driver,
        " is unavailable: ", entry.reason);
    unavailable_.emplace(backend, entry);
    remedies_.emplace(
        backend,
        Advice{entry.backend, text(entry.driver, entry.driver.empty() ? "" : ": ", entry.reason),
               command});
  };
  discoveries_.emplace_back(children_, numbers_, backend_names[backend],
                            Discovery::Events{on_device, on_unavailable, [this] { update(); }});
}

void Fleet::update() {
  const auto is_starting = [](const ServedDevice& device) {
    return device.info().state == DeviceState::starting;
  };
  is_settled_ = is_settled_ || (std::ranges::all_of(discoveries_, &Discovery::is_finished) &&
                                std::ranges::none_of(std::views::values(devices_), is_starting));
  for (Caller& caller : std::exchange(waiting_, {})) serve(std::move(caller));
  on_change_();
}

ServedDevice* Fleet::choose(const std::string& device, bool is_for_kernels) {
  std::vector<double> speeds;
  for (auto& [key, candidate] : devices_) {
    if (candidate.info().id == device) return &candidate;
    const bool is_of_backend = backend_of(candidate.info().id) == device;
    if (is_of_backend && is_settled_ && candidate.info().state != DeviceState::failed)
      return &candidate;
    speeds.push_back(candidate.speed());
  }
  if (device != "auto" || !is_settled_) return nullptr;
  std::vector<DeviceInfo> candidates = infos();
  for (DeviceInfo& candidate : candidates) {
    if (is_for_kernels && candidate.kind == DeviceKind::cpu) candidate.state = DeviceState::failed;
  }
  const std::optional<size_t> best = choose_automatically(candidates, speeds);
  return best ? &std::next(devices_.begin(), static_cast<ptrdiff_t>(*best))->second : nullptr;
}

Error Fleet::explain_absence(const std::string& device, bool is_for_kernels) const {
  std::string message = device != "auto" ? "there is no device " + device
                        : is_for_kernels ? "no cuda, opencl or vulkan device is working"
                                         : "no device is working";
  const std::string backend = backend_of(device);
  for (const auto& [key, entry] : unavailable_) {
    if (entry.backend == backend) message += text(" (", entry.reason, ")");
  }
  const char* separator = "; the devices are ";
  for (const auto& [key, present] : devices_) {
    message += std::exchange(separator, ", ") + present.info().id;
  }
  return {device == "auto" ? ErrorKind::unavailable : ErrorKind::invalid, message};
}

}  // namespace gpud::core::server
