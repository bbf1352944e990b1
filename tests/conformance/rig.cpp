#include "conformance/rig.hpp"

#include <iostream>

namespace gpud::test {
namespace {

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value && *value != '\0' ? value : fallback;
}

std::string backend() {
  return setting("GPUD_TEST_BACKEND", "cpu");
}

std::string profile() {
  return setting("GPUD_TEST_PROFILE", "actual");
}

/// A validation layer or a sanitizer may object only as a worker exits.
struct CheckedDaemon : Daemon {
  CheckedDaemon() : Daemon(daemon_arguments()) {}
  ~CheckedDaemon() {
    if (stops_cleanly()) return;
    std::cout << "The daemon did not stop cleanly:\n" << log() << std::flush;
    std::_Exit(EXIT_FAILURE);
  }
};

}  // namespace

Rig::Rig(const std::string& id) : Rig(shared_daemon().connect(id)) {}

std::vector<DType> Rig::dtypes(bool with_bool) const {
  std::vector<DType> present = plain_dtypes();
  std::erase_if(present, [&](DType dtype) {
    return !device.supports(dtype) || (dtype == DType::boolean && !with_bool);
  });
  return present;
}

std::vector<DType> Rig::sampled_dtypes(bool with_bool) {
  std::vector<DType> present = dtypes(with_bool);
  if (!is_sampling()) return present;
  return {present[++samples_taken % present.size()]};  // f16 first, which has the most to go wrong
}

std::vector<DType> quantized_dtypes(size_t third) {
  std::vector<DType> dtypes = all_dtypes();
  std::erase_if(dtypes, [&](DType dtype) {
    return !is_quantized(dtype) || (is_sampling() && static_cast<size_t>(dtype) % 3 != third);
  });
  return dtypes;
}

std::vector<std::string> daemon_arguments(int kernel_cache_mib, int tuning_seconds) {
  std::vector<std::string> arguments{"--backends=" + backend(),
                                     "--kernel-cache=" + std::to_string(kernel_cache_mib),
                                     "--tuning-time=" + std::to_string(tuning_seconds)};
  arguments.emplace_back("--hang-timeout=600");  // a simulator is far slower than any device
  if (setting("GPUD_TEST_VALIDATE", "1") == "1") arguments.emplace_back("--test-validate");
  if (profile() == "minimal") {
    arguments.insert(arguments.end(), {"--test-minimal-devices", "--test-max-binding=65536"});
  } else if (profile() == "pi") {
    arguments.insert(arguments.end(), {"--test-minimal-devices", "--test-group-size=256",
                                       "--test-max-binding=134217728"});
  } else if (profile() != "actual") {
    throw std::runtime_error("GPUD_TEST_PROFILE is actual, minimal or pi, not " + profile());
  }
  return arguments;
}

Daemon& shared_daemon() {
  static CheckedDaemon daemon;
  return daemon;
}

bool is_actual_profile() {
  return profile() == "actual";
}

bool is_minimal_profile() {
  return profile() == "minimal";
}

bool is_sampling() {
  return setting("GPUD_TEST_SAMPLE", "0") == "1";
}

bool needs_gpu() {
  return backend() != "cpu" && !setting("GPUD_TEST_NEEDS_GPU", "").empty();
}

std::vector<std::string> device_ids() {
  std::vector<std::string> ids;
  for (const DeviceInfo& device : shared_daemon().server().list_devices().devices) {
    if (device.state == "failed") throw std::runtime_error(device.id + " failed: " + device.reason);
    if (!needs_gpu() || device.kind != "software") ids.push_back(device.id);
  }
  if (ids.empty())
    throw std::runtime_error(backend() + " has no device to test:\n" + shared_daemon().log());
  return ids;
}

}  // namespace gpud::test
