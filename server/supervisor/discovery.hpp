#pragma once

#include <list>
#include <set>

#include "server/supervisor/children.hpp"
#include "server/supervisor/device_numbers.hpp"

namespace gpud::core::server {

/// Finds one backend's devices and gives them ids. One probe lists the drivers, then each driver
/// gets a probe of its own, so that one that crashes or hangs costs only its own devices.
class Discovery {
 public:
  struct Events {
    std::function<void(const Assignment&, int number, const ProbedDevice&)> on_device;
    std::function<void(const UnavailableBackend&, const std::string& remedy)> on_unavailable;
    Callback on_finished;
  };

  Discovery(Children& children, DeviceNumbers& numbers, std::string backend, Events events);

  bool is_finished() const { return probes_.empty(); }

 private:
  struct Probe {
    explicit Probe(EventLoop& loop) : deadline(loop) {}

    std::string driver;  // empty for the probe that lists them
    std::optional<Child> child;
    std::optional<Notice> answer;
    Timer deadline;
  };

  struct Candidate {
    std::string driver;
    ProbedDevice device;
  };

  void start_probe(const std::string& driver);
  void end_probe(std::list<Probe>::iterator probe, const std::string& how);
  void announce(const Candidate& candidate, int number);
  void number_newcomers();

  Children& children_;
  DeviceNumbers& numbers_;
  std::string backend_;
  Events events_;

  std::list<Probe> probes_;
  std::vector<std::string> drivers_;
  std::set<std::string> identities_;
  std::vector<Candidate> newcomers_;  // wait for slower drivers, whose devices may deserve 0
  Timer patience_;
  bool is_patient_ = true;
  bool gave_reason_ = false;
};

}  // namespace gpud::core::server
