#include "server/supervisor/discovery.hpp"

#include <algorithm>

namespace gpud::core::server {
namespace {

/// How long a new device waits for its number while other drivers are still answering.
constexpr std::chrono::seconds numbering_patience{5};

SetupError why_no_devices(const std::string& backend) {
  if (backend == "opencl") {
    return {
        "its drivers list no device; install your GPU vendor's driver, or pocl-opencl-icd to "
        "run OpenCL on the CPU",
        remedy::opencl_on_cpu};
  }
  if (backend == "vulkan") {
    return {
        "its drivers list no device; in a container, NVIDIA's needs the `graphics` driver "
        "capability and the GLVND and EGL libraries",
        remedy::nvidia_vulkan_in_container};
  }
  return {"its driver lists no device",
          "unset CUDA_VISIBLE_DEVICES; nvidia-smi  # which should list the card"};
}

}  // namespace

Discovery::Discovery(Children& children, DeviceNumbers& numbers, std::string backend, Events events)
    : children_(children),
      numbers_(numbers),
      backend_(std::move(backend)),
      events_(std::move(events)),
      patience_(children.loop()) {
  start_probe("");
  patience_.start(numbering_patience, [this] {
    is_patient_ = false;
    number_newcomers();
  });
}

void Discovery::start_probe(const std::string& driver) {
  const auto probe = probes_.emplace(probes_.end(), children_.loop());
  probe->driver = driver;
  const auto end_later = [&](Seconds delay, const std::string& how) {
    probe->deadline.start(delay, [this, probe, how] { end_probe(probe, how); });
  };
  try {
    probe->child.emplace(
        children_, Assignment{backend_, driver},
        Child::Events{[probe](const Notice& notice) { probe->answer = notice; },
                      [this, probe](const std::string& how) { end_probe(probe, how); }});
    const Seconds timeout = children_.settings().probe_timeout;
    end_later(timeout, text("timed out after ", timeout.count(), " s"));
  } catch (const Error& error) {
    end_later({}, text("did not run: ", error.what()));
  }
}

void Discovery::end_probe(std::list<Probe>::iterator probe, const std::string& how) {
  const std::string driver = probe->driver;
  const Notice answer = probe->answer.value_or(Notice{
      Notice::Topic::failed, "the probe " + (how.empty() ? "exited without an answer" : how)});
  probes_.erase(probe);

  if (answer.topic == Notice::Topic::failed) {
    gave_reason_ = true;
    events_.on_unavailable({backend_, driver, answer.reason},
                           answer.remedy.empty() ? remedy::upgrade_drivers : answer.remedy);
  }
  for (const std::string& listed : answer.drivers) {
    if (std::ranges::count(drivers_, listed) == 0) start_probe(drivers_.emplace_back(listed));
  }
  for (const ProbedDevice& device : answer.devices) {
    if (!identities_.insert(device.identity).second) continue;  // two files name one driver
    if (const std::optional<int> number = numbers_.find(backend_, device.identity)) {
      announce({driver, device}, *number);
    } else {
      newcomers_.push_back({driver, device});
    }
  }
  if (is_finished() || !is_patient_) number_newcomers();
  if (!is_finished()) return;
  if (identities_.empty() && !gave_reason_) {
    const SetupError why = why_no_devices(backend_);
    events_.on_unavailable({backend_, "", why.what()}, why.command);
  }
  events_.on_finished();
}

void Discovery::announce(const Candidate& candidate, int number) {
  events_.on_device(
      {backend_, candidate.driver, candidate.device.identity, text(backend_, ':', number)}, number,
      candidate.device);
}

void Discovery::number_newcomers() {
  std::ranges::stable_sort(newcomers_, {}, [this](const Candidate& candidate) {
    return std::pair(candidate.device.info.kind, std::ranges::find(drivers_, candidate.driver));
  });
  for (const Candidate& candidate : std::exchange(newcomers_, {})) {
    announce(candidate, numbers_.assign(backend_, candidate.device.identity));
  }
}

}  // namespace gpud::core::server
