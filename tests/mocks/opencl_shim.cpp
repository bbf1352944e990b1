// Preloaded, it changes what the real OpenCL drivers say and do, as $MOCK_OPENCL names:
//   no_fp64       no such extension, though doubles have a vector width
//   fp64_width_0  the reverse
//   wrong_fp64    doubles are miscompiled
//   no_fp16       no such extension, and a kernel that asks for it is rejected
//   gpu           the device is a GPU of an unknown vendor
//   crash         the compiler crashes
// The compiler also obeys MOCK_CRASH, MOCK_HANG and MOCK_HOG in a source.

#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <string>
#include <vector>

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

void amend(cl_device_info name, void* value) {
  auto* text = static_cast<char*>(value);
  if (name == CL_DEVICE_EXTENSIONS && mocks("no_fp64")) blank_out(text, "cl_khr_fp64");
  if (name == CL_DEVICE_EXTENSIONS && mocks("no_fp16")) blank_out(text, "cl_khr_fp16");
  if (name == CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE ||
      name == CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE) {
    *static_cast<cl_uint*>(value) = mocks("fp64_width_0") ? 0 : 1;
  }
  if (name == CL_DEVICE_TYPE && mocks("gpu"))
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_VENDOR && mocks("gpu")) std::memset(text, 'Z', std::strlen(text));
  if (name == CL_DEVICE_VENDOR_ID && mocks("gpu")) *static_cast<cl_uint*>(value) = 0x7777;
}

}  // namespace

#pragma GCC visibility push(default)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* needed) {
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
  if (mocks("no_fp16") && holds("EXTENSION cl_khr_fp16"))
    source.insert(0, "#error no cl_khr_fp16\n");
  const char* changed = source.c_str();
  return REAL(clCreateProgramWithSource)(context, 1, &changed, nullptr, status);
}

#pragma GCC visibility pop
