#pragma once

#include <memory>

#include "backends/interface/device.hpp"
#include "backends/interface/kernel_store.hpp"
#include "backends/opencl/api.hpp"
#include "kernels/assembly/variant.hpp"

namespace gpud::core::opencl {

/// Throws unless `status` is success. `doing` completes "OpenCL failed while ...".
void check(cl_int status, const char* doing);

/// Drivers differ in which of these they give when memory runs out.
inline bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
}

inline bool has_extension(const cl::Device& device, const std::string& name) {
  return (' ' + device.getInfo<CL_DEVICE_EXTENSIONS>() + ' ').find(' ' + name + ' ') !=
         std::string::npos;
}

inline bool is_nvidia(const cl::Device& device) {
  return has_extension(device, "cl_nv_device_attribute_query");
}

std::unique_ptr<Device> open_device(const cl::Device& device, const kernels::Target& target,
                                    const Limits& limits, KernelStore& store);

}  // namespace gpud::core::opencl
