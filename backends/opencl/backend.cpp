#include "backends/interface/backend.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "backends/common/driver_files.hpp"
#include "backends/common/kernel_device.hpp"
#include "backends/opencl/device.hpp"

namespace gpud::core::opencl {
namespace {

/// An ICD file holds the name of a driver's library.
std::string library_named_in(const std::string& icd_file) {
  std::ifstream file(icd_file);
  std::string library;
  std::getline(file, library);
  library.erase(library.find_last_not_of(" \t\r") + 1);
  return library;
}

bool has_extension(const cl::Device& device, const std::string& name) {
  return (' ' + device.getInfo<CL_DEVICE_EXTENSIONS>() + ' ').find(' ' + name + ' ') !=
         std::string::npos;
}

DeviceKind kind_of(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) return DeviceKind::software;
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  return unified ? DeviceKind::integrated_gpu : DeviceKind::gpu;
}

/// NVIDIA's compiler takes inline PTX.
kernels::MatrixUnits matrix_units_of(const cl::Device& device) {
  if (!has_extension(device, "cl_nv_device_attribute_query")) return {};
  const auto architecture =
      static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                       device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
  // PTX for Hopper may declare more shared memory than OpenCL reports.
  return {architecture,
          architecture == 90 ? 227 * kibibyte : device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()};
}

FoundDevice describe(const cl::Platform& platform, const cl::Device& device,
                     const TestSwitches& switches) {
  const bool minimal = switches.minimal_devices;
  const std::string platform_name = platform.getInfo<CL_PLATFORM_NAME>();
  DeviceInfo info{.name = device.getInfo<CL_DEVICE_NAME>(),
                  .vendor = device.getInfo<CL_DEVICE_VENDOR>(),
                  .driver = platform_name + ' ' + device.getInfo<CL_DRIVER_VERSION>(),
                  .kind = kind_of(device),
                  .memory = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
                  .max_allocation = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(),
                  .dtypes = DTypeSet::all()};
  const bool has_int64 = device.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE" ||
                         has_extension(device, "cles_khr_int64");
  info.dtypes.set(DType::f64, !minimal && has_extension(device, "cl_khr_fp64"));
  info.dtypes.set(DType::i64, !minimal && has_int64);

  const kernels::Target actual{
      .api = kernels::Api::opencl,
      .max_group_size = std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                 device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0)),
      .local_memory = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
      .is_software = info.kind == DeviceKind::software,
      .matrix_units = matrix_units_of(device)};
  const kernels::Target target = minimal ? actual.minimal(switches.group_size) : actual;
  Limits limits = typical_limits(info.kind, target);
  limits.folds_epilogues = true;

  // A software device's name changes with the driver's compiler.
  const std::string model = info.kind == DeviceKind::software ? "cpu" : info.name;
  return {platform_name + '/' + model, info,
          [=](KernelStore& store) { return open_device(device, target, limits, store); }};
}

class OpenClBackend final : public Backend {
 public:
  std::vector<std::string> drivers() const override {
    const std::string vendors = environment_or("OCL_ICD_VENDORS", "/etc/OpenCL/vendors");
    const std::vector<std::string> icd_files =
        vendors.ends_with(".icd") ? std::vector{vendors} : files_in(vendors, ".icd");
    std::vector<std::string> libraries = split_paths(environment_or("OCL_ICD_FILENAMES", ""));
    for (const std::string& file : icd_files) {
      if (auto library = library_named_in(file); !library.empty()) libraries.push_back(library);
    }

    // GPU containers get NVIDIA's library but no ICD file for it.
    const auto is_nvidia = [](const std::string& library) {
      return library.find("libnvidia-opencl") != std::string::npos;
    };
    if (environment_or("OCL_ICD_VENDORS", "").empty() &&
        std::ranges::none_of(libraries, is_nvidia) && std::filesystem::exists("/dev/nvidiactl")) {
      libraries.emplace_back("libnvidia-opencl.so.1");
    }

    if (libraries.empty()) {
      fail(ErrorKind::unavailable, "no OpenCL driver is listed in ", vendors,
           "; install your GPU vendor's, or pocl-opencl-icd to run OpenCL on the CPU");
    }
    return libraries;
  }

  std::vector<FoundDevice> load(const std::string& driver,
                                const TestSwitches& switches) const override {
    // The ICD loader hides why a library did not load.
    if (!dlopen(driver.c_str(), RTLD_LAZY)) fail(ErrorKind::unavailable, dlerror());
    setenv("OCL_ICD_VENDORS", driver.c_str(), 1);    // ocl-icd
    setenv("OCL_ICD_FILENAMES", driver.c_str(), 1);  // the Khronos loader

    std::vector<cl::Platform> platforms;
    if (const cl_int status = cl::Platform::get(&platforms); status != CL_PLATFORM_NOT_FOUND_KHR) {
      check(status, "listing platforms");
    }
    std::vector<FoundDevice> found;
    for (const cl::Platform& platform : platforms) {
      std::vector<cl::Device> devices;
      const cl_int status = platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
      if (status != CL_DEVICE_NOT_FOUND) check(status, "listing devices");
      for (const cl::Device& device : devices) {
        found.push_back(describe(platform, device, switches));
      }
    }
    return found;
  }
};

}  // namespace
}  // namespace gpud::core::opencl

const gpud::core::Backend* gpud_backend() {
  static const gpud::core::opencl::OpenClBackend backend;
  return &backend;
}
