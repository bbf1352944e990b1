#include "process_meters.hpp"

#include <unistd.h>

#include <ctime>
#include <fstream>
#include <thread>

namespace gpud::test {
namespace {

double resident_bytes(pid_t process) {
  double mapped = 0;
  double resident = 0;
  if (!(std::ifstream("/proc/" + std::to_string(process) + "/statm") >> mapped >> resident)) {
    throw std::runtime_error("cannot read a process's memory use");
  }
  return resident * getpagesize();
}

}  // namespace

double processor_seconds(pid_t process) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error("cannot read a process's clock");
  }
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

std::vector<double> growth_during(const std::vector<pid_t>& processes,
                                  const std::function<void()>& work) {
  std::vector<double> before;
  before.reserve(processes.size());
  for (const pid_t process : processes) before.push_back(resident_bytes(process));
  std::vector<double> growth(processes.size());
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        for (size_t i = 0; i < processes.size(); ++i) {
          growth[i] = std::max(growth[i], resident_bytes(processes[i]) - before[i]);
        }
      }
    });
    work();
  }
  return growth;
}

}  // namespace gpud::test
