#pragma once

#include <array>
#include <chrono>
#include <string>
#include <vector>

#include "backends/interface/backend.hpp"
#include "protocol/transport/address.hpp"
#include "protocol/wire/session_limits.hpp"
#include "server/process/log.hpp"

namespace gpud::core::server {

using Seconds = std::chrono::duration<double>;

/// In the order that devices are listed, and that `auto` prefers for one kind of device.
constexpr std::array<const char*, 4> backend_names{"cuda", "opencl", "vulkan", "cpu"};

/// Of the system's service, whose unit and configuration file are in packaging/.
constexpr const char* service_state_dir = "/var/lib/gpud";

/// What the daemon was started with. Its probes and workers get the same.
struct Settings {
  std::string listen = default_address;
  bool insecure = false;
  bool keys_only = false;
  bool announces = false;
  std::string key_file;
  std::string metrics;
  bool is_private = false;  // serve the parent process over the inherited channel, not a port
  std::string state_dir;
  uint64_t kernel_cache_mib = 128;
  std::vector<std::string> backends{backend_names.begin(), backend_names.end()};
  std::vector<std::string> devices;   // ids or backends; none means all
  std::vector<std::string> required;  // the same, or "gpu"
  Seconds probe_timeout{20};
  Seconds hang_timeout{60};
  Seconds tuning_time{120};
  bool allows_kernels = false;
  Seconds compile_timeout{30};
  uint64_t compile_memory_mib = 2048;
  LogLevel log_level = LogLevel::info;
  LogFormat log_format = LogFormat::text;

  uint64_t weight_cache_mib = 16384;
  uint64_t max_memory_mib = 0;  // 0 leaves the device's own limit
  uint64_t max_sessions = 1024;
  uint64_t max_handshakes = 512;
  SessionLimits session_limits;
  Seconds resume_time{30};
  Seconds drain_time{10};

  TestSwitches switches;
  uint64_t max_binding = UINT64_MAX;  // a test switch that lowers each device's limit
  bool tunes_software = false;        // another
  bool skips_self_test = false;       // and another, for devices that compute nothing
  bool skips_first_start = false;     // and another: no speed is measured, and no checker runs

  std::vector<std::string> command_line;  // with what the configuration file added
};

enum class Role : int { worker, scout, tuner, checker, compiler, announcer, rehearsal };

/// Which device a child is for. A probe is given only the backend, or that and the driver.
struct Assignment {
  std::string backend;
  std::string driver;
  std::string identity;
  std::string id;
  Role role = Role::worker;
  std::string owner_id;                   // of a worker that runs that owner's kernels
  std::vector<std::string> fatal_trials;  // those that ended earlier children in this role
  int ledger_file = -1;                   // inherited from a HostLedger
  int card_use_file = -1;                 // and from CardUse::make_file()

  // For a checker: where it begins in all_checks(), and the dtypes that passed the self-test.
  uint64_t checks_done = 0;
  DTypeSet offered;
};

}  // namespace gpud::core::server
