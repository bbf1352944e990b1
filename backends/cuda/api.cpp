#include "backends/cuda/api.hpp"

#include "base/error.hpp"

namespace gpud::core::cuda {

void check(CUresult status, const char* doing) {
  if (status == CUDA_SUCCESS) return;
  const char* description = "unknown error";
  cuGetErrorString(status, &description);

  ErrorKind kind = ErrorKind::out_of_memory;
  if (status != CUDA_ERROR_OUT_OF_MEMORY) {
    kind = sticky_error() == CUDA_SUCCESS ? ErrorKind::internal : ErrorKind::state_lost;
  }
  fail(kind, "CUDA failed while ", doing, ": ", description ? description : "", " (error ",
       static_cast<int>(status), ")");
}

// A sticky error shows by coming back. Nothing can be waited for while a graph is being recorded.
CUresult sticky_error() {
  const CUresult status = cuCtxSynchronize();
  const bool is_recording = status == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED ||
                            status == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return is_recording ? CUDA_SUCCESS : status;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device), "querying a device");
  return value;
}

int architecture_of(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

}  // namespace gpud::core::cuda
