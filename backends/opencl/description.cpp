#include "backends/opencl/description.hpp"

#include "backends/common/kernel_device.hpp"

namespace gpud::core::opencl {
namespace {

DeviceKind kind_of(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) return DeviceKind::software;
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  return unified ? DeviceKind::integrated_gpu : DeviceKind::gpu;
}

/// NVIDIA's compiler takes inline PTX.
kernels::MatrixUnits matrix_units_of(const cl::Device& device) {
  if (!is_nvidia(device)) return {};
  const auto architecture =
      static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                       device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
  // PTX for Hopper may declare more shared memory than OpenCL reports.
  return {architecture,
          architecture == 90 ? 227 * kibibyte : device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()};
}

/// Nothing if the driver does not know the query, which may be of any vendor's extension.
template <class Value>
std::optional<Value> query(const cl::Device& device, cl_device_info name) {
  Value value{};
  const bool is_known =
      clGetDeviceInfo(device(), name, sizeof value, &value, nullptr) == CL_SUCCESS;
  return is_known ? std::optional(value) : std::nullopt;
}

Hardware hardware_of(const cl::Device& device) {
  Hardware hardware;
  if (const auto uuid = query<std::array<cl_uchar, CL_UUID_SIZE_KHR>>(device, CL_DEVICE_UUID_KHR)) {
    hardware.uuid = uuid_text(uuid->data());
  }
  if (const auto pci = query<cl_device_pci_bus_info_khr>(device, CL_DEVICE_PCI_BUS_INFO_KHR)) {
    hardware.pci_address = pci_text(pci->pci_domain, pci->pci_bus, pci->pci_device);
  }
  return hardware;
}

/// Only the extensions count. Drivers report vector widths that say the opposite.
FeatureSet advertised_features(const cl::Device& device) {
  const int architecture = matrix_units_of(device).ptx_architecture;
  FeatureSet features;
  features.set(Feature::f16, has_extension(device, "cl_khr_fp16"));
  features.set(Feature::bf16, has_extension(device, "cl_intel_bfloat16_conversions"));
  features.set(Feature::f64, has_extension(device, "cl_khr_fp64"));
  features.set(Feature::i64, device.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE" ||
                                 has_extension(device, "cles_khr_int64"));
  features.set(
      Feature::matrix_units,
      architecture >= 70 || has_extension(device, "cl_intel_subgroup_matrix_multiply_accumulate"));
  return features;
}

}  // namespace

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
                  .dtypes = DTypeSet::all(),
                  .advertised = minimal ? FeatureSet{} : advertised_features(device)};
  info.dtypes.set(DType::f64, info.advertised.contains(Feature::f64));
  for (const DType dtype : {DType::i64, DType::u64})
    info.dtypes.set(dtype, info.advertised.contains(Feature::i64));

  const kernels::MatrixUnits units = matrix_units_of(device);
  const int architecture = units.ptx_architecture;
  const kernels::Target actual{
      .api = kernels::Api::opencl,
      .max_group_size = std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                 device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0)),
      .local_memory = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
      .is_software = info.kind == DeviceKind::software,
      .matrix_units = units,
      .subgroups =
          architecture >= 50 ? kernels::Subgroups::warps(architecture) : kernels::Subgroups{},
      .cores = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>())};
  const kernels::Target target = minimal ? actual.minimal(switches.group_size) : actual;
  describe_limits(target, info);
  Limits limits = typical_limits(class_of(info, target.api), target);
  limits.folds_epilogues = true;

  // A software device's name changes with the driver's compiler.
  const std::string model = info.kind == DeviceKind::software ? "cpu" : info.name;
  return {platform_name + '/' + model, info,
          [=](KernelStore& store) { return open_device(device, target, limits, store); },
          hardware_of(device)};
}

}  // namespace gpud::core::opencl
