#include "protocol/ops/device_info.hpp"

#include "base/error.hpp"

namespace gpud::core {

const char* name_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::gpu:
      return "gpu";
    case DeviceKind::integrated_gpu:
      return "integrated_gpu";
    case DeviceKind::cpu:
      return "cpu";
    case DeviceKind::software:
      return "software";
  }
  return "unknown";
}

const char* name_of(DeviceState state) {
  switch (state) {
    case DeviceState::starting:
      return "starting";
    case DeviceState::ready:
      return "ready";
    case DeviceState::failed:
      return "failed";
  }
  return "unknown";
}

void require_arithmetic(const DeviceInfo& device, DType dtype) {
  if (!device.dtypes.contains(dtype)) {
    fail(ErrorKind::unsupported, device.id, " cannot compute with ", dtype);
  }
}

void require_storage(const DeviceInfo& device, DType dtype) {
  if (dtype != DType::i64) require_arithmetic(device, dtype);
}

void require_offered(const DeviceInfo& device, Op op, DType dtype) {
  for (const Withdrawal& withdrawal : device.withdrawn) {
    if (withdrawal.op != op || withdrawal.dtype != dtype) continue;
    fail(ErrorKind::unsupported, device.id, " gave wrong results for it in ", dtype,
         "; `gpuctl verify` tries it again");
  }
}

void require_allocation(const DeviceInfo& device, uint64_t size) {
  if (size > device.max_allocation) {
    fail(ErrorKind::out_of_memory, size, " bytes are more than the largest allocation of ",
         device.id, ", which is ", device.max_allocation, " bytes");
  }
}

}  // namespace gpud::core
