#include <cuda.h>

#include <utility>

#include "direct.hpp"

namespace gpud::test {
namespace {

constexpr const char* add_one = R"(
.version 7.0
.target sm_50
.address_size 64
.entry run(.param .u64 to, .param .u64 from, .param .u64 ones) {
  .reg .u64 a, b, c, at;  .reg .u32 lane;  .reg .f32 x, y;
  ld.param.u64 a, [from];  ld.param.u64 b, [to];  ld.param.u64 c, [ones];
  mov.u32 lane, %tid.x;  mul.wide.u32 at, lane, 4;
  add.u64 a, a, at;  add.u64 b, b, at;  add.u64 c, c, at;
  ld.global.f32 x, [a];  ld.global.f32 y, [c];  add.f32 x, x, y;  st.global.f32 [b], x;
})";

class DirectCuda final : public Direct {
 public:
  explicit DirectCuda(const std::string& name) {
    check(cuInit(0));
    std::array<char, 256> found{};
    for (int number = 0; name != found.data(); ++number) {
      check(cuDeviceGet(&device_, number));
      check(cuDeviceGetName(found.data(), found.size(), device_));
    }
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    check(cuDevicePrimaryCtxRetain(&context, device_));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, add_one));
    check(cuModuleGetFunction(&kernel_, module, "run"));
    check(cuMemAlloc(&from_, sizeof(Sixteen)));
    check(cuMemAlloc(&to_, sizeof(Sixteen)));
    check(cuMemAlloc(&ones_, sizeof(Sixteen)));
    check(cuMemcpyHtoD(ones_, sixteen_ones().data(), sizeof(Sixteen)));
    check(cuMemsetD8(from_, 0, sizeof(Sixteen)));
  }
  ~DirectCuda() override { cuDevicePrimaryCtxRelease(device_); }

  Sixteen add_and_read(int launches) override {
    Sixteen result{};
    for (int i = 0; i < launches; ++i) {
      std::array<void*, 3> arguments{&to_, &from_, &ones_};
      check(cuLaunchKernel(kernel_, 1, 1, 1, result.size(), 1, 1, 0, nullptr, arguments.data(),
                           nullptr));
      std::swap(from_, to_);
    }
    check(cuMemcpyDtoH(result.data(), from_, sizeof result));
    return result;
  }

 private:
  CUdevice device_ = 0;
  CUfunction kernel_ = nullptr;
  CUdeviceptr from_ = 0, to_ = 0, ones_ = 0;
};

}  // namespace
}  // namespace gpud::test

gpud::test::Direct* gpud_open_direct(const char* name) {
  return new gpud::test::DirectCuda(name);
}
