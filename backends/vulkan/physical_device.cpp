#include "backends/vulkan/physical_device.hpp"

#include <algorithm>

#include "backends/common/kernel_device.hpp"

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

uint64_t largest_device_heap(const VkPhysicalDeviceMemoryProperties& memory) {
  uint64_t largest = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) largest = std::max(largest, heap.size);
  }
  return largest;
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

  info = {.name = properties.deviceName,
          .vendor = vendor_name(properties.vendorID),
          .driver = text(driver.driverName, ' ', driver.driverInfo),
          .kind = kind_of(properties.deviceType),
          .memory = largest_device_heap(memory),
          .max_allocation = std::min(sizes.maxMemoryAllocationSize, largest_device_heap(memory)),
          .dtypes = DTypeSet::all(),
          .lacks_f64_transcendentals = true};
  info.dtypes.set(DType::f64, !minimal && features.core.features.shaderFloat64);
  info.dtypes.set(DType::i64, !minimal && features.core.features.shaderInt64);

  const bool software = info.kind == DeviceKind::software;
  // A software device's UUID changes with the driver's version.
  identity = text(driver.driverName, '/', software ? "cpu" : uuid_text(ids.deviceUUID));

  const VkPhysicalDeviceLimits& reported = properties.limits;
  target = {.api = kernels::Api::vulkan,
            .max_group_size = std::min(reported.maxComputeWorkGroupInvocations,
                                       reported.maxComputeWorkGroupSize[0]),
            .local_memory = reported.maxComputeSharedMemorySize,
            .narrow_storage = features.storage16.storageBuffer16BitAccess &&
                              features.storage8.storageBuffer8BitAccess,
            .is_software = software};
  if (minimal) target = target.minimal(switches.group_size);
  if (target.narrow_storage) cooperative = find_cooperative_matrices(device);
  target.matrix_units = cooperative.units;
  info.note = cooperative.why_off;

  limits = typical_limits(info.kind, target);
  limits.max_binding = reported.maxStorageBufferRange;
  limits.max_operands =
      std::min<size_t>(max_task_operands, minimal ? least_storage_buffers
                                                  : reported.maxPerStageDescriptorStorageBuffers);
  limits.folds_epilogues = true;
  if (software) limits.max_depth = software_max_depth;
  max_allocation_count = reported.maxMemoryAllocationCount;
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

std::shared_ptr<void> LogicalDevice::count_allocation() const {
  if (std::cmp_greater(allocations_.use_count(), physical_.max_allocation_count)) {
    fail(ErrorKind::out_of_memory, "the device's maxMemoryAllocationCount of ",
         physical_.max_allocation_count, " is reached");
  }
  return allocations_;
}

}  // namespace gpud::core::vulkan
