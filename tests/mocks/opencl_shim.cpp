// Preloaded, it changes what the real OpenCL drivers say and do, as $MOCK_OPENCL names:
//   no_fp64       no such extension, though doubles have a vector width
//   fp64_width_0  the reverse
//   wrong_fp64    doubles are miscompiled
//   finite_math   kernels load no infinity
//   no_fp16       no such extension, and a kernel that asks for it is rejected
//   gpu           the device is a GPU of an unknown vendor
//   crash         the compiler crashes
//   amd_taken     AMD's extension says that 9 MiB are free
//   nvidia_taken  NVML says so, if this library is loaded under its name too
//   groups_of_128, groups_of_32  no built kernel allows larger groups
//   local_memory_for_128         a kernel for larger groups takes too much local memory
//   coarse_alignment             a sub-buffer can start only at a multiple of 4 KiB
//   idle_card     the device is a card of 8 GiB called $MOCK_NAME, and runs no kernel
// The compiler also obeys MOCK_CRASH, MOCK_HANG and MOCK_HOG in a source, and the driver cues.hpp.

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "mocks/cues.hpp"

#define REAL(name) \
  reinterpret_cast<decltype(&name)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

namespace {

bool mocks(const std::string& behaviour) {
  const char* chosen = std::getenv("MOCK_OPENCL");
  return chosen != nullptr && chosen == behaviour;
}

void blank_out(char* extensions, const char* name) {
  if (char* at = std::strstr(extensions, name)) std::memset(at, ' ', std::strlen(name));
}

/// Puts it in place of the first few.
void add_extension(char* extensions, const std::string& name) {
  const std::string padded = name + ' ';
  padded.copy(extensions, padded.size());
}

void amend(cl_device_info name, void* value) {
  auto* text = static_cast<char*>(value);
  if (name == CL_DEVICE_EXTENSIONS && mocks("no_fp64")) blank_out(text, "cl_khr_fp64");
  if (name == CL_DEVICE_EXTENSIONS && mocks("no_fp16")) blank_out(text, "cl_khr_fp16");
  if (name == CL_DEVICE_EXTENSIONS && mocks("amd_taken"))
    add_extension(text, "cl_amd_device_attribute_query");
  if (name == CL_DEVICE_EXTENSIONS && mocks("nvidia_taken"))
    add_extension(text, "cl_nv_device_attribute_query");
  if (name == CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE ||
      name == CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE) {
    *static_cast<cl_uint*>(value) = mocks("fp64_width_0") ? 0 : 1;
  }
  if (name == CL_DEVICE_MEM_BASE_ADDR_ALIGN && mocks("coarse_alignment"))
    *static_cast<cl_uint*>(value) = 8 << 12;
  if (name == CL_DEVICE_TYPE && (mocks("gpu") || mocks("idle_card")))
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && mocks("idle_card"))
    *static_cast<cl_bool*>(value) = CL_FALSE;
  if (name == CL_DEVICE_GLOBAL_MEM_SIZE && mocks("idle_card"))
    *static_cast<cl_ulong*>(value) = cl_ulong{8} << 30;
  if (name == CL_DEVICE_VENDOR && mocks("gpu")) std::memset(text, 'Z', std::strlen(text));
  if (name == CL_DEVICE_VENDOR_ID && mocks("gpu")) *static_cast<cl_uint*>(value) = 0x7777;
}

size_t max_kernel_group() {
  return mocks("groups_of_128") ? 128 : mocks("groups_of_32") ? 32 : 4096;
}

bool lacks_local_memory(cl_kernel kernel) {
  std::array<size_t, 3> group{};
  REAL(clGetKernelWorkGroupInfo)(kernel, nullptr, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof group,
                                 group.data(), nullptr);
  return mocks("local_memory_for_128") && group[0] > 128;
}

}  // namespace

#pragma GCC visibility push(default)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* needed) {
  if (name == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD && mocks("amd_taken")) {
    *static_cast<size_t*>(value) = 9 << 10;
    return CL_SUCCESS;
  }
  if (name == CL_DEVICE_UUID_KHR && mocks("nvidia_taken")) {
    for (size_t i = 0; i < size; ++i)
      static_cast<cl_uchar*>(value)[i] = static_cast<cl_uchar>(17 * i);
    return CL_SUCCESS;
  }
  if (const char* card = std::getenv("MOCK_NAME"); name == CL_DEVICE_NAME && card != nullptr) {
    if (needed != nullptr) *needed = std::strlen(card) + 1;
    if (value != nullptr) std::strncpy(static_cast<char*>(value), card, size);
    return CL_SUCCESS;
  }
  const cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, needed);
  if (status == CL_SUCCESS && value != nullptr) amend(name, value);
  return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint /*count*/, const char** strings,
                                     const size_t* lengths, cl_int* status) {
  std::string source(strings[0], lengths[0]);
  const auto holds = [&](const char* word) { return source.find(word) != std::string::npos; };
  if (mocks("crash") || holds("MOCK_CRASH")) raise(SIGKILL);
  if (holds("MOCK_HANG")) sleep(120);
  if (holds("MOCK_HOG")) {
    static std::vector<char> hoard;
    hoard.reserve(size_t{1} << 30);
  }
  if (mocks("wrong_fp64")) source.insert(0, "#define double long\n");
  if (mocks("finite_math")) {
    const std::string decoding = "#define decode_f32(bits) ";
    source.insert(source.find(decoding) + decoding.size(), "(float)(!isinf(as_float(bits))) * ");
  }
  if (mocks("no_fp16") && holds("EXTENSION cl_khr_fp16"))
    source.insert(0, "#error no cl_khr_fp16\n");
  const char* changed = source.c_str();
  return REAL(clCreateProgramWithSource)(context, 1, &changed, nullptr, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  OBEY_CUES(cl_int);
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t size, void* value,
                                size_t* needed) {
  const cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, needed);
  if (name == CL_KERNEL_WORK_GROUP_SIZE)
    *static_cast<size_t*>(value) = std::min(*static_cast<size_t*>(value), max_kernel_group());
  if (name == CL_KERNEL_LOCAL_MEM_SIZE && lacks_local_memory(kernel))
    *static_cast<cl_ulong*>(value) = 1 << 30;
  return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t* offset, const size_t* grid, const size_t* group,
                              cl_uint count, const cl_event* awaited, cl_event* event) {
  OBEY_CUES(cl_int);
  if (mocks("idle_card")) return CL_SUCCESS;
  if (group[0] > max_kernel_group()) return CL_INVALID_WORK_GROUP_SIZE;
  if (lacks_local_memory(kernel)) return CL_OUT_OF_RESOURCES;
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, grid, group, count, awaited,
                                      event);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                      cl_int* status) {
  *status = gpud::test::cued_failure(__func__);
  return *status == CL_SUCCESS ? REAL(clCreateBuffer)(context, flags, size, host, status) : nullptr;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset,
                            size_t size, const void* from, cl_uint count, const cl_event* awaited,
                            cl_event* event) {
  OBEY_CUES(cl_int);
  return REAL(clEnqueueWriteBuffer)(queue, buffer, waits, offset, size, from, count, awaited,
                                    event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset,
                           size_t size, void* to, cl_uint count, const cl_event* awaited,
                           cl_event* event) {
  OBEY_CUES(cl_int);
  return REAL(clEnqueueReadBuffer)(queue, buffer, waits, offset, size, to, count, awaited, event);
}

cl_int clFinish(cl_command_queue queue) {
  OBEY_CUES(cl_int);
  return REAL(clFinish)(queue);
}

// NOLINTBEGIN(readability-identifier-naming): these are NVML's names
extern "C" int nvmlInit_v2() {
  return 0;
}

extern "C" int nvmlDeviceGetHandleByUUID(const char* uuid, void** /*card*/) {
  return std::strcmp(uuid, "GPU-00112233-4455-6677-8899-aabbccddeeff");
}

extern "C" int nvmlDeviceGetMemoryInfo(void* /*card*/, uint64_t* total_free_used) {
  total_free_used[1] = 9 << 20;
  return 0;
}
// NOLINTEND(readability-identifier-naming)

#pragma GCC visibility pop
