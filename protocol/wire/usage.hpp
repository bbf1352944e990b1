#pragma once

#include "protocol/ops/device_info.hpp"

namespace gpud::core {

// These mirror DeviceUsage in gpud.capnp, which explains the fields.

constexpr size_t max_listed_sessions = 128;

struct SessionUsage {
  uint64_t number = 0;
  std::string key;
  std::string cipher;
  std::string peer;
  bool is_connected = false;
  uint64_t memory = 0;
  uint64_t queued_ops = 0;
  double seconds = 0;
  std::string owner;
  std::string op;
};

struct DeviceUsage {
  std::string id;
  DeviceState state = DeviceState::starting;
  uint64_t memory = 0;
  uint64_t memory_in_use = 0;
  double load = 0;
  uint64_t queued_ops = 0;
  uint64_t restarts = 0;
  uint64_t session_count = 0;
  std::vector<SessionUsage> sessions;
  uint64_t memory_free = 0;
  uint64_t uploaded = 0;
  uint64_t downloaded = 0;
};

struct UsageList {
  std::vector<DeviceUsage> devices;
};

}  // namespace gpud::core
