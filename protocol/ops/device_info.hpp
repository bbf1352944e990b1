#pragma once

#include <string>
#include <vector>

#include "protocol/ops/ops.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

// These mirror Device and DeviceList in gpud.capnp, which explains the fields.

enum class DeviceKind : uint16_t { gpu, integrated_gpu, cpu, software };
enum class DeviceState : uint16_t { starting, ready, failed };

enum class Feature : uint8_t { f16, bf16, f64, i64, matrix_units };

using FeatureSet = EnumSet<Feature>;

struct Withdrawal {
  Op op;
  DType dtype;
};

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
  std::string physical_id;
  uint64_t max_group_size = 0;
  uint64_t local_memory = 0;
  uint64_t max_binding = 0;
  FeatureSet advertised;
  FeatureSet verified;
  std::vector<Withdrawal> withdrawn;
};

struct UnavailableBackend {
  std::string backend;
  std::string driver;
  std::string reason;
};

struct Advice {
  std::string subject;
  std::string cause;
  std::string command;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<UnavailableBackend> unavailable;
  std::vector<Advice> advice;
};

/// "unknown" for a value from a newer peer.
const char* name_of(DeviceKind kind);
const char* name_of(DeviceState state);

/// Throw `unsupported` unless the device computes with, or stores and copies, `dtype`.
void require_arithmetic(const DeviceInfo& device, DType dtype);
void require_storage(const DeviceInfo& device, DType dtype);

/// Throws `unsupported` if the op is withdrawn for `dtype`.
void require_offered(const DeviceInfo& device, Op op, DType dtype);

/// Throws `out_of_memory` if no one allocation on the device can be this large.
void require_allocation(const DeviceInfo& device, uint64_t size);

}  // namespace gpud::core
