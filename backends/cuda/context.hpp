#pragma once

#include "backends/cuda/api.hpp"
#include "backends/interface/device.hpp"

namespace gpud::core::cuda {

/// The device's primary context, which is the one that cuBLASLt expects.
class Context {
 public:
  explicit Context(CUdevice device) : device_(device) {
    check(cuDevicePrimaryCtxRetain(&handle_, device), "creating a context");
    enter();
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { cuDevicePrimaryCtxRelease(device_); }

  /// Makes the context current on this thread. A failure shows in the call that follows.
  void enter() const { cuCtxSetCurrent(handle_); }

 private:
  CUdevice device_;
  CUcontext handle_ = nullptr;
};

struct Allocation final : Memory {
  Allocation(const Context& owner, uint64_t size) : context(owner), bytes(size) {}
  ~Allocation() override { context.enter(); }

  const Context& context;
  DeviceBytes bytes;
};

inline CUdeviceptr start_of(const Memory& memory) {
  return static_cast<const Allocation&>(memory).bytes.start();
}

using Event = Owned<CUevent, cuEventDestroy>;

inline Event make_event(unsigned flags) {
  CUevent event = nullptr;
  check(cuEventCreate(&event, flags), "creating an event");
  return Event(event);
}

/// Both have been reached.
inline double seconds_between(const Event& start, const Event& end) {
  float milliseconds = 0;
  check(cuEventElapsedTime(&milliseconds, start.get(), end.get()), "timing");
  return milliseconds / 1e3;
}

}  // namespace gpud::core::cuda
