#include "backends/vulkan/command_list.hpp"

#include <algorithm>

namespace gpud::core::vulkan {

CommandList::CommandList(const LogicalDevice& device, Use use, uint32_t max_commands)
    : device_(device.get()), use_(use), max_commands_(max_commands) {
  const char* doing = "creating a command buffer";
  const std::array<VkDescriptorPoolSize, 2> sizes{
      {{descriptor_type(0), max_commands},
       {descriptor_type(1), max_commands * uint32_t{max_task_operands}}}};
  const VkDescriptorPoolCreateInfo descriptor_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = max_commands,
      .poolSizeCount = sizes.size(),
      .pPoolSizes = sizes.data()};
  descriptors_ = {device_, vkCreateDescriptorPool, descriptor_info, vkDestroyDescriptorPool, doing};

  const VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = device.queue_family()};
  pool_ = {device_, vkCreateCommandPool, pool_info, vkDestroyCommandPool, doing};
  const VkCommandBufferAllocateInfo buffer_info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool_.get(),
      .level =
          use == Use::once ? VK_COMMAND_BUFFER_LEVEL_PRIMARY : VK_COMMAND_BUFFER_LEVEL_SECONDARY,
      .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(device_, &buffer_info, &commands_), doing);
}

void CommandList::upload(ConstBytes bytes, VkBuffer to, uint64_t offset) {
  begin_upload({to, offset, bytes.size});
  vkCmdUpdateBuffer(commands_, to, offset, bytes.size, bytes.data);
}

void CommandList::upload(const BufferRange& staged, VkBuffer to, uint64_t offset) {
  begin_upload({to, offset, staged.range});
  const VkBufferCopy region{staged.offset, offset, staged.range};
  vkCmdCopyBuffer(commands_, staged.buffer, to, 1, &region);
}

void CommandList::copy_for_host(VkBuffer from, uint64_t offset, uint64_t size, VkBuffer to) {
  begin_command();
  const VkBufferCopy region{offset, 0, size};
  vkCmdCopyBuffer(commands_, from, to, 1, &region);
  end_command(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, true);
}

void CommandList::dispatch(const Pipeline& pipeline, const BufferRange& parameters,
                           std::span<const BufferRange> operands, kernels::Groups groups,
                           Next next) {
  begin_command();
  const VkDescriptorSetAllocateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = descriptors_.get(),
      .descriptorSetCount = 1,
      .pSetLayouts = &pipeline.set_layout.get()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(device_, &set_info, &set), "binding operands");

  std::array<VkWriteDescriptorSet, 1 + max_task_operands> writes{};
  uint32_t count = 0;
  const auto bind = [&](uint32_t binding, const BufferRange& range) {
    writes.at(count++) = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                          .dstSet = set,
                          .dstBinding = binding,
                          .descriptorCount = 1,
                          .descriptorType = descriptor_type(binding),
                          .pBufferInfo = &range};
  };
  const BufferRange block{
      parameters.buffer, parameters.offset,
      round_up<uint64_t>(parameters.range, binding_alignment) + parameter_overlap};
  if (parameters.range > 0) bind(0, block);
  for (uint32_t binding = 1; const BufferRange& operand : operands) bind(binding++, operand);
  vkUpdateDescriptorSets(device_, count, writes.data(), 0, nullptr);

  constexpr uint32_t dynamic_offset = 0;
  vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
  vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.get(), 0, 1,
                          &set, 1, &dynamic_offset);
  vkCmdDispatch(commands_, groups[0], groups[1], groups[2]);
  if (next == Next::waits)
    end_command(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT);
}

void CommandList::execute(const CommandList& reusable) {
  begin_command();
  vkCmdExecuteCommands(commands_, 1, &reusable.commands_);
}

void CommandList::write_timestamp(const Timestamps& ticks, uint32_t index) {
  begin_command();
  if (index == 0) vkCmdResetQueryPool(commands_, ticks.get(), 0, ticks.count());
  vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, ticks.get(), index);
}

const VkCommandBuffer& CommandList::end() {
  end_uploads();
  check(vkEndCommandBuffer(commands_), "recording commands");
  return commands_;
}

void CommandList::clear() {
  check(vkResetCommandPool(device_, pool_.get(), 0), "reusing a command buffer");
  check(vkResetDescriptorPool(device_, descriptors_.get(), 0), "reusing a command buffer");
  command_count_ = 0;
}

void CommandList::count_command() {
  if (is_empty()) {
    const VkCommandBufferInheritanceInfo nothing{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = use_ == Use::once
                                                     ? VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
                                                     : VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                        .pInheritanceInfo = &nothing};
    check(vkBeginCommandBuffer(commands_, &info), "recording commands");
  }
  ++command_count_;
}

void CommandList::begin_command() {
  end_uploads();
  count_command();
}

void CommandList::begin_upload(const BufferRange& to) {
  const auto overlaps = [&](const BufferRange& other) {
    return other.buffer == to.buffer && other.offset < to.offset + to.range &&
           to.offset < other.offset + other.range;
  };
  if (std::ranges::any_of(open_uploads_, overlaps)) end_uploads();
  count_command();
  open_uploads_.push_back(to);
}

void CommandList::end_uploads() {
  if (open_uploads_.empty()) return;
  open_uploads_.clear();
  end_command(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT);
}

void CommandList::end_command(VkPipelineStageFlags stage, VkAccessFlags writes, bool is_for_host) {
  VkPipelineStageFlags later =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes,
                          VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT |
                              VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
  if (stage == VK_PIPELINE_STAGE_TRANSFER_BIT) barrier.dstAccessMask |= VK_ACCESS_UNIFORM_READ_BIT;
  if (is_for_host) {
    later |= VK_PIPELINE_STAGE_HOST_BIT;
    barrier.dstAccessMask |= VK_ACCESS_HOST_READ_BIT;
  }
  vkCmdPipelineBarrier(commands_, stage, later, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace gpud::core::vulkan
