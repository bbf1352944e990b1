#pragma once

#include <string>
#include <vector>

#include "protocol/dtype.hpp"

namespace gpud::core {

// These mirror Device and DeviceList in gpud.capnp, which explains the fields.

enum class DeviceKind : uint16_t { gpu, integrated_gpu, cpu, software };
enum class DeviceState : uint16_t { starting, ready, failed };

struct DeviceInfo {
  std::string id;
  std::string name;
  std::string vendor;
  std::string driver;
  DeviceKind kind = DeviceKind::gpu;
  DeviceState state = DeviceState::starting;
  std::string reason;
  uint64_t memory = 0;
  uint64_t max_allocation = 0;
  DTypeSet dtypes;
  bool lacks_f64_transcendentals = false;
  bool is_tuning = false;
  std::string kernels;
  std::string note;
};

struct UnavailableBackend {
  std::string backend;
  std::string driver;
  std::string reason;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<UnavailableBackend> unavailable;
};

/// "unknown" for a value from a newer peer.
const char* name_of(DeviceKind kind);
const char* name_of(DeviceState state);

/// Throw `unsupported` unless the device computes with, or stores and copies, `dtype`.
void require_arithmetic(const DeviceInfo& device, DType dtype);
void require_storage(const DeviceInfo& device, DType dtype);

/// Throws `out_of_memory` if no one allocation on the device can be this large.
void require_allocation(const DeviceInfo& device, uint64_t size);

}  // namespace gpud::core
