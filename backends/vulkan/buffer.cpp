#include "backends/vulkan/buffer.hpp"

namespace gpud::core::vulkan {
namespace {

bool is_mapped(Buffer::Use use) {
  return use != Buffer::Use::tensors && use != Buffer::Use::recorded_parameters;
}

/// Drivers list the better of two types first, so take the first that has the flags. No allocation
/// may be larger than its heap.
uint32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                            const VkMemoryRequirements& needs, Buffer::Use use) {
  const VkMemoryPropertyFlags required =
      is_mapped(use) ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                     : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  VkMemoryPropertyFlags preferred = 0;
  if (use == Buffer::Use::download) preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  if (use == Buffer::Use::parameters) preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags flags : {required | preferred, required}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const auto& [properties, heap] = memory.memoryTypes[type];
      if ((needs.memoryTypeBits >> type & 1U) && (properties & flags) == flags &&
          needs.size <= memory.memoryHeaps[heap].size) {
        return type;
      }
    }
  }
  fail(ErrorKind::out_of_memory, "the device has no suitable heap of ", needs.size, " bytes");
}

}  // namespace

Buffer::Buffer(const LogicalDevice& device, uint64_t size, Use use)
    : counted_(device.count_allocation()), size_(size) {
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               static_cast<VkBufferUsageFlags>(use == Use::tensors
                                                   ? VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
                                                   : VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)};
  buffer_ = {device.get(), vkCreateBuffer, info, vkDestroyBuffer, "creating a buffer"};

  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device.get(), buffer_.get(), &needs);
  const auto allocate = [&](Use kind) -> Owned<VkDeviceMemory> {
    const VkMemoryAllocateInfo allocation{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = choose_memory_type(device.physical().memory, needs, kind)};
    return {device.get(), vkAllocateMemory, allocation, vkFreeMemory, "allocating memory"};
  };
  try {
    memory_ = allocate(use);
  } catch (const Error&) {
    if (use != Use::parameters) throw;
    memory_ = allocate(Use::upload);  // other programs may have filled the small mappable heap
  }
  check(vkBindBufferMemory(device.get(), buffer_.get(), memory_.get(), 0), "binding memory");
  if (is_mapped(use)) {
    check(vkMapMemory(device.get(), memory_.get(), 0, size, 0, &mapped_), "mapping memory");
  }
}

}  // namespace gpud::core::vulkan
