#include "backends/vulkan/physical_device.hpp"

#include <algorithm>

#include "backends/common/kernel_device.hpp"
#include "backends/vulkan/subgroups.hpp"

namespace gpud::core::vulkan {
namespace {

/// llvmpipe silently leaves a shader's loops after 65,535 iterations in all.
constexpr int64_t software_max_depth = 2048;

/// What Vulkan guarantees a shader.
constexpr uint32_t least_storage_buffers = 4;

/// The features that gpud can use, chained as Vulkan takes them.
struct Features {
  explicit Features(bool with_8bit) {
    core.pNext = &storage16;
    storage16.pNext = with_8bit ? &storage8 : nullptr;
  }
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDevice8BitStorageFeatures storage8{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES};
};

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return DeviceKind::software;
  return type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? DeviceKind::integrated_gpu
                                                        : DeviceKind::gpu;
}

std::string vendor_name(uint32_t id) {
  switch (id) {
    case 0x1002:
      return "AMD";
    case 0x10de:
      return "NVIDIA";
    case 0x13b5:
      return "Arm";
    case 0x14e4:
      return "Broadcom";
    case 0x8086:
      return "Intel";
    case VK_VENDOR_ID_MESA:
      return "Mesa";
    default:
      return text("0x", std::hex, id);
  }
}

/// Gives its index. Vulkan guarantees that one heap is local to the device.
uint32_t largest_device_heap(const VkPhysicalDeviceMemoryProperties& memory) {
  const std::span heaps(memory.memoryHeaps, memory.memoryHeapCount);
  const auto local_size = [](const VkMemoryHeap& heap) {
    return heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT ? heap.size : 0;
  };
  return static_cast<uint32_t>(std::ranges::max_element(heaps, {}, local_size) - heaps.begin());
}

uint64_t max_buffer_size(VkPhysicalDevice device) {
  if (!has_extension_or_version(device, VK_KHR_MAINTENANCE_4_EXTENSION_NAME, VK_API_VERSION_1_3))
    return UINT64_MAX;
  return properties_of<VkPhysicalDeviceMaintenance4Properties>(
             device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)
      .maxBufferSize;
}

std::string pci_address_of(VkPhysicalDevice device) {
  if (!has_extension(device, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) return {};
  const auto pci = properties_of<VkPhysicalDevicePCIBusInfoPropertiesEXT>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
  return pci_text(pci.pciDomain, pci.pciBus, pci.pciDevice);
}

FeatureSet advertised_features(VkPhysicalDevice device) {
  VkPhysicalDeviceShaderFloat16Int8Features narrow{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceFeatures2 chain{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
      has_extension(device, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME) ? &narrow : nullptr};
  vkGetPhysicalDeviceFeatures2(device, &chain);
  FeatureSet features;
  features.set(Feature::f16, narrow.shaderFloat16);
  features.set(Feature::bf16, has_extension(device, "VK_KHR_shader_bfloat16"));
  features.set(Feature::f64, chain.features.shaderFloat64);
  features.set(Feature::i64, chain.features.shaderInt64);
  features.set(Feature::matrix_units, has_extension(device, "VK_KHR_cooperative_matrix"));
  return features;
}

uint32_t compute_queue_family(VkPhysicalDevice device) {
  const auto families =
      enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, device);
  for (uint32_t i = 0; i < families.size(); ++i) {
    if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) return i;
  }
  fail(ErrorKind::unsupported, "the device has no compute queue");
}

}  // namespace

PhysicalDevice::PhysicalDevice(std::shared_ptr<Instance> owner, VkPhysicalDevice device,
                               const TestSwitches& switches)
    : instance(std::move(owner)), handle(device) {
  const bool minimal = switches.minimal_devices;
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceIDProperties ids{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES,
      has_extension(device, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME) ? &driver : nullptr};
  VkPhysicalDeviceMaintenance3Properties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, &ids};
  VkPhysicalDeviceProperties2 chain{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &sizes};
  vkGetPhysicalDeviceProperties2(device, &chain);
  const VkPhysicalDeviceProperties& properties = chain.properties;
  if (properties.apiVersion < VK_API_VERSION_1_1) {
    fail(ErrorKind::unsupported, properties.deviceName, " has Vulkan 1.0, and gpud needs 1.1");
  }
  Features features(has_extension(device, VK_KHR_8BIT_STORAGE_EXTENSION_NAME));
  vkGetPhysicalDeviceFeatures2(device, &features.core);
  vkGetPhysicalDeviceMemoryProperties(device, &memory);
  for (VkMemoryType& type : memory.memoryTypes) {
    if (minimal) type.propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  }

  const uint64_t heap_size = memory.memoryHeaps[largest_device_heap(memory)].size;
  info = {.name = properties.deviceName,
          .vendor = vendor_name(properties.vendorID),
          .driver = text(
              driver.driverName, ' ',
              driver.driverInfo[0] != '\0' ? driver.driverInfo : text(properties.driverVersion)),
          .kind = kind_of(properties.deviceType),
          .memory = heap_size,
          .max_allocation =
              std::min({sizes.maxMemoryAllocationSize, max_buffer_size(device), heap_size}),
          .dtypes = DTypeSet::all(),
          .lacks_f64_transcendentals = true,
          .max_binding = properties.limits.maxStorageBufferRange,
          .advertised = minimal ? FeatureSet{} : advertised_features(device)};
  info.dtypes.set(DType::f64, info.advertised.contains(Feature::f64));
  for (const DType dtype : {DType::i64, DType::u64})
    info.dtypes.set(dtype, info.advertised.contains(Feature::i64));
  hardware = {uuid_text(ids.deviceUUID), pci_address_of(device)};

  const bool software = info.kind == DeviceKind::software;
  // A software device's UUID changes with the driver's version.
  identity = text(driver.driverName, '/', software ? "cpu" : hardware.uuid);

  const VkPhysicalDeviceLimits& reported = properties.limits;
  const DeviceClass device_class = class_of(info, kernels::Api::vulkan);
  target = {.api = kernels::Api::vulkan,
            .max_group_size = std::min(reported.maxComputeWorkGroupInvocations,
                                       reported.maxComputeWorkGroupSize[0]),
            .local_memory = reported.maxComputeSharedMemorySize,
            .narrow_storage = features.storage16.storageBuffer16BitAccess &&
                              features.storage8.storageBuffer8BitAccess,
            .is_software = software,
            .subgroups = subgroups_of(device),
            .cores = core_count_of(device).value_or(static_cast<int>(device_class.cores))};
  if (minimal) target = target.minimal(switches.group_size);
  if (target.narrow_storage && target.subgroups.size > 1)
    cooperative = find_cooperative_matrices(device);
  target.matrix_units = cooperative.units;
  info.note = cooperative.why_off;
  if (!minimal) float_controls = offered_float_controls(device);
  describe_limits(target, info);

  limits = typical_limits(device_class, target);
  limits.max_binding = reported.maxStorageBufferRange;
  const uint32_t storage_buffers = std::min(reported.maxPerStageDescriptorStorageBuffers,
                                            reported.maxDescriptorSetStorageBuffers);
  limits.max_operands =
      std::min<size_t>(max_task_operands, minimal ? least_storage_buffers : storage_buffers);
  limits.folds_epilogues = true;
  if (software) limits.max_depth = software_max_depth;
  max_allocation_count = reported.maxMemoryAllocationCount;
  max_push_constants = reported.maxPushConstantsSize;
  nanoseconds_per_tick = reported.timestampPeriod;
  tells_statistics = has_extension(device, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
  tells_budget = has_extension(device, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
}

std::optional<uint64_t> PhysicalDevice::free_memory() const {
  if (!tells_budget) return std::nullopt;
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 chain{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                          &budget};
  vkGetPhysicalDeviceMemoryProperties2(handle, &chain);
  const uint32_t heap = largest_device_heap(memory);
  return budget.heapBudget[heap] - std::min(budget.heapUsage[heap], budget.heapBudget[heap]);
}

LogicalDevice::LogicalDevice(PhysicalDevice physical)
    : physical_(std::move(physical)), queue_family_(compute_queue_family(physical_.handle)) {
  const bool narrow = physical_.target.narrow_storage;
  Features features(narrow);
  features.core.features.shaderFloat64 = physical_.info.dtypes.contains(DType::f64);
  features.core.features.shaderInt64 = physical_.info.dtypes.contains(DType::i64);
  features.storage16.storageBuffer16BitAccess = narrow;
  features.storage8.storageBuffer8BitAccess = narrow;
  features.storage8.pNext = physical_.cooperative.features.get();
  std::vector<const char*> extensions = physical_.cooperative.extensions;
  if (narrow) extensions.push_back(VK_KHR_8BIT_STORAGE_EXTENSION_NAME);
  if (has_extension(physical_.handle, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME))
    extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  if (physical_.tells_budget) extensions.push_back(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  SubgroupFeatures subgroups(features.core.pNext);
  if (physical_.target.subgroups.size > 1) features.core.pNext = &subgroups.first;
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      features.core.pNext, VK_TRUE};
  if (physical_.tells_statistics) {
    features.core.pNext = &statistics;
    extensions.push_back(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
  }

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  check(vkCreateDevice(physical_.handle, &info, nullptr, &handle_), "opening the device");
  volkLoadDevice(handle_);
}

uint32_t LogicalDevice::timestamp_bits() const {
  return enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties,
                                            physical_.handle)
      .at(queue_family_)
      .timestampValidBits;
}

std::shared_ptr<void> LogicalDevice::count_allocation() const {
  if (std::cmp_greater(allocations_.use_count(), physical_.max_allocation_count)) {
    fail(ErrorKind::out_of_memory, "the device's maxMemoryAllocationCount of ",
         physical_.max_allocation_count, " is reached");
  }
  return allocations_;
}

}  // namespace gpud::core::vulkan
