#include "backends/vulkan/command_queue.hpp"

#include "protocol/frame.hpp"
#include "protocol/messages.hpp"

namespace gpud::core::vulkan {
namespace {

constexpr uint64_t staging_size = 2 * max_payload_size;
constexpr uint32_t max_commands = 256;

/// Recorded work belongs to many sessions, so a failure that drops it loses the device's state.
void check_queue(VkResult status, const char* doing) {
  try {
    check(status, doing);
  } catch (const Error& error) {
    fail(ErrorKind::state_lost, error.what());
  }
}

}  // namespace

CommandQueue::Submission::Submission(const LogicalDevice& device)
    : staging(device, staging_size, Buffer::Use::upload) {
  const char* doing = "creating a command buffer";
  const std::array<VkDescriptorPoolSize, 2> sizes{
      {{descriptor_type(0), max_commands}, {descriptor_type(1), max_commands * max_task_operands}}};
  const VkDescriptorPoolCreateInfo descriptor_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = max_commands,
      .poolSizeCount = sizes.size(),
      .pPoolSizes = sizes.data()};
  descriptors = {device.get(), vkCreateDescriptorPool, descriptor_info, vkDestroyDescriptorPool,
                 doing};

  const VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                          .queueFamilyIndex = device.queue_family()};
  command_pool = {device.get(), vkCreateCommandPool, pool_info, vkDestroyCommandPool, doing};
  const VkCommandBufferAllocateInfo buffer_info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = command_pool.get(),
      .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(device.get(), &buffer_info, &commands), doing);

  const VkFenceCreateInfo fence_info{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  done = {device.get(), vkCreateFence, fence_info, vkDestroyFence, doing};
}

CommandQueue::CommandQueue(const LogicalDevice& device)
    : device_(device.get()),
      downloads_(device, max_payload_size, Buffer::Use::download),
      recording_(device),
      submitted_(device) {
  vkGetDeviceQueue(device_, device.queue_family(), 0, &queue_);
}

void CommandQueue::upload(ConstBytes bytes, VkBuffer to, uint64_t offset) {
  const VkDescriptorBufferInfo staged = begin_command(bytes);
  const VkBufferCopy region{staged.offset, offset, bytes.size};
  vkCmdCopyBuffer(recording_.commands, staged.buffer, to, 1, &region);
  end_command();
}

void CommandQueue::download(VkBuffer from, uint64_t offset, MutableBytes bytes) {
  begin_command({});
  const VkBufferCopy region{offset, 0, bytes.size};
  vkCmdCopyBuffer(recording_.commands, from, downloads_.get(), 1, &region);
  end_command();
  finish();
  std::memcpy(bytes.data, downloads_.mapped(), bytes.size);
}

void CommandQueue::dispatch(const Pipeline& pipeline, ConstBytes parameters,
                            std::span<const VkDescriptorBufferInfo> operands,
                            std::array<uint32_t, 2> groups) {
  const VkDescriptorBufferInfo staged = begin_command(parameters);
  const VkDescriptorSetAllocateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = recording_.descriptors.get(),
      .descriptorSetCount = 1,
      .pSetLayouts = &pipeline.set_layout.get()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(device_, &set_info, &set), "binding operands");

  std::vector<VkWriteDescriptorSet> writes;
  for (uint32_t binding = 0; binding <= operands.size(); ++binding) {
    writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                      .dstSet = set,
                      .dstBinding = binding,
                      .descriptorCount = 1,
                      .descriptorType = descriptor_type(binding),
                      .pBufferInfo = binding == 0 ? &staged : &operands[binding - 1]});
  }
  vkUpdateDescriptorSets(device_, static_cast<uint32_t>(writes.size()), writes.data(), 0, nullptr);

  vkCmdBindPipeline(recording_.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
  vkCmdBindDescriptorSets(recording_.commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                          pipeline.layout.get(), 0, 1, &set, 0, nullptr);
  vkCmdDispatch(recording_.commands, groups[0], groups[1], 1);
  end_command();
}

void CommandQueue::pace() {
  if (recording_.command_count > 0) {
    check_queue(vkEndCommandBuffer(recording_.commands), "recording commands");
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &recording_.commands};
    check_queue(vkQueueSubmit(queue_, 1, &info, recording_.done.get()), "submitting commands");
    recording_.running = true;
  }
  std::swap(recording_, submitted_);
  wait_for(recording_);
}

void CommandQueue::finish() {
  pace();
  wait_for(submitted_);
}

VkDescriptorBufferInfo CommandQueue::begin_command(ConstBytes bytes) {
  const uint64_t size = round_up<uint64_t>(bytes.size, binding_alignment);
  if (recording_.command_count == max_commands || recording_.staged + size > staging_size) pace();
  if (recording_.command_count == 0) {
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(vkBeginCommandBuffer(recording_.commands, &info), "recording commands");
  }
  ++recording_.command_count;
  const uint64_t offset = std::exchange(recording_.staged, recording_.staged + size);
  std::copy_n(bytes.data, bytes.size, recording_.staging.mapped() + offset);
  return {recording_.staging.get(), offset, size};
}

void CommandQueue::end_command() {
  constexpr VkPipelineStageFlags stages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  constexpr VkAccessFlags reads =
      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT;
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes, writes | reads};
  vkCmdPipelineBarrier(recording_.commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &barrier, 0, nullptr, 0, nullptr);
}

void CommandQueue::wait_for(Submission& submission) {
  if (!submission.running) return;
  const char* doing = "waiting for the device";
  check_queue(vkWaitForFences(device_, 1, &submission.done.get(), VK_TRUE, UINT64_MAX), doing);
  check_queue(vkResetFences(device_, 1, &submission.done.get()), doing);
  check_queue(vkResetCommandPool(device_, submission.command_pool.get(), 0), doing);
  check_queue(vkResetDescriptorPool(device_, submission.descriptors.get(), 0), doing);
  submission.staged = 0;
  submission.command_count = 0;
  submission.running = false;
}

}  // namespace gpud::core::vulkan
