#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "direct.hpp"

namespace gpud::test {
namespace {

constexpr const char* add_one = R"(
__kernel void run(__global float* to, __global const float* from, __global const float* ones) {
  to[get_global_id(0)] = from[get_global_id(0)] + ones[get_global_id(0)];
})";

cl::Device device_named(const std::string& name) {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (device.getInfo<CL_DEVICE_NAME>() == name) return device;
    }
  }
  throw std::runtime_error("the OpenCL loader lists no " + name);
}

class DirectOpenCl final : public Direct {
 public:
  explicit DirectOpenCl(const cl::Device& device)
      : context_(device),
        queue_(context_, device),
        kernel_(cl::Program(context_, add_one, true), "run"),
        from_(context_, CL_MEM_READ_WRITE, sizeof(Sixteen)),
        to_(context_, CL_MEM_READ_WRITE, sizeof(Sixteen)),
        ones_(context_, CL_MEM_READ_WRITE, sizeof(Sixteen)) {
    check(queue_.enqueueFillBuffer(ones_, 1.0F, 0, sizeof(Sixteen)));
    check(queue_.enqueueFillBuffer(from_, 0.0F, 0, sizeof(Sixteen)));
  }

  Sixteen add_and_read(int launches) override {
    Sixteen result{};
    for (int i = 0; i < launches; ++i) {
      check(kernel_.setArg(0, to_));
      check(kernel_.setArg(1, from_));
      check(kernel_.setArg(2, ones_));
      check(queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, result.size(), result.size()));
      std::swap(from_, to_);
    }
    check(queue_.enqueueReadBuffer(from_, CL_TRUE, 0, sizeof result, result.data()));
    return result;
  }

 private:
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  cl::Buffer from_, to_, ones_;
};

}  // namespace
}  // namespace gpud::test

gpud::test::Direct* gpud_open_direct(const char* name) {
  return new gpud::test::DirectOpenCl(gpud::test::device_named(name));
}
