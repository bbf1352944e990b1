#include "server/process/host_limits.hpp"

#include <sched.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>

#include "base/error.hpp"

namespace gpud::core::server {
namespace {

using std::filesystem::path;

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The folders of this process's cgroup and of those above it, in either version. Some may not
/// exist: a container can have its own cgroup mounted as the root.
std::vector<path> cgroup_folders(const std::string& controller) {
  std::vector<path> folders;
  std::ifstream list("/proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(list, number, ':') &&
                                               std::getline(list, controllers, ':') &&
                                               std::getline(list, group);) {
    if (!controllers.empty() &&
        text(',', controllers, ',').find(',' + controller + ',') == std::string::npos)
      continue;
    folders.push_back(path("/sys/fs/cgroup") / controllers);
    for (const path& part : path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

/// The numbers in a file. For "max", -1 or no file, they are unlimited.
std::array<double, 2> limits_in(const path& file) {
  std::array<double, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  if (numbers[0] <= 0) numbers[0] = unlimited;
  return numbers;
}

double allowed_processors() {
  double least = unlimited;
  for (const path& folder : cgroup_folders("cpu")) {
    const auto [quota, period] = limits_in(folder / "cpu.max");
    const double old_quota = limits_in(folder / "cpu.cfs_quota_us")[0];
    least = std::min(least, quota / period);
    if (old_quota < unlimited)
      least = std::min(least, old_quota / limits_in(folder / "cpu.cfs_period_us")[0]);
  }
  return std::max(std::ceil(least), 1.0);
}

uint64_t physical_memory() {
  return uint64_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

}  // namespace

void limit_threads_of_drivers() {
  cpu_set_t usable{};
  sched_getaffinity(0, sizeof usable, &usable);
  const double allowed = allowed_processors();
  if (allowed >= CPU_COUNT(&usable)) return;
  // OpenBLAS, which the CPU backend's own loops follow; PoCL 3, and later; lavapipe.
  for (const char* name :
       {"OMP_NUM_THREADS", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "LP_NUM_THREADS"})
    setenv(name, text(allowed).c_str(), 0);
}

// An integrated GPU that has more than the host was given memory of its own by the firmware.
bool uses_host_memory(const DeviceInfo& device) {
  if (device.kind == DeviceKind::integrated_gpu) return device.memory <= physical_memory();
  return device.kind != DeviceKind::gpu;
}

uint64_t host_memory_limit() {
  auto least = static_cast<double>(physical_memory());
  for (const path& folder : cgroup_folders("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      least = std::min(least, limits_in(folder / file)[0]);
  }
  // The rest is for the processes. Linux grants more than it has, and kills one of them later.
  return static_cast<uint64_t>(least) / 4 * 3;
}

void limit_memory(DeviceInfo& device) {
  if (!uses_host_memory(device)) return;
  device.memory = std::min(device.memory, host_memory_limit());
  device.max_allocation = std::min(device.max_allocation, device.memory);
}

}  // namespace gpud::core::server
