#include "backends/vulkan/command_queue.hpp"

#include "base/polling.hpp"
#include "protocol/wire/frame.hpp"

namespace gpud::core::vulkan {
namespace {

/// Up to so many bytes travel in the command itself, which saves the device a trip to fetch them.
constexpr uint64_t max_inline_upload = 4096;

/// A driver takes a few hundred microseconds to wake from a fence, which is much of a token. Other
/// devices share their power or their cores with the thread that would poll.
constexpr std::chrono::milliseconds patience_with_card{20};

constexpr uint32_t max_commands = 128;
constexpr int patient_attempts = 40;
constexpr std::chrono::milliseconds attempt_interval{50};

/// Recorded work belongs to many sessions, so a failure that drops it loses the device's state.
template <class Action>
void or_lose_state(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    fail(ErrorKind::state_lost, error.what());
  }
}

/// For a call that changes nothing when it lacks memory. Other processes may soon give some back.
template <class Call>
VkResult patiently(const Call& call) {
  VkResult status = call();
  for (int attempt = 0; attempt < patient_attempts && is_out_of_memory(status); ++attempt) {
    std::this_thread::sleep_for(attempt_interval);
    status = call();
  }
  return status;
}

}  // namespace

CommandQueue::Submission::Submission(const LogicalDevice& device)
    : commands(device, CommandList::Use::once, max_commands),
      uploads(device, 2 * max_payload_size, Buffer::Use::upload),
      parameters(device, max_commands * kibibyte, Buffer::Use::parameters),
      done(device.get(), vkCreateFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
           vkDestroyFence, "creating a fence") {}

CommandQueue::CommandQueue(const LogicalDevice& device)
    : device_(device.get()),
      patience_(device.physical().info.kind == DeviceKind::gpu ? patience_with_card
                                                               : brief_patience),
      downloads_(device, max_payload_size, Buffer::Use::download),
      recording_(device),
      submitted_(device) {
  vkGetDeviceQueue(device_, device.queue_family(), 0, &queue_);
}

void CommandQueue::upload(ConstBytes bytes, VkBuffer to, uint64_t offset) {
  if (bytes.size <= max_inline_upload && (offset | bytes.size) % 4 == 0) {
    with_room().upload(bytes, to, offset);
    return;
  }
  if (!recording_.uploads.has_room(bytes.size)) pace();
  CommandList& commands = with_room();
  commands.upload(recording_.uploads.add(bytes), to, offset);
}

void CommandQueue::download(VkBuffer from, uint64_t offset, MutableBytes bytes) {
  with_room().copy_for_host(from, offset, bytes.size, downloads_.get());
  finish();
  std::memcpy(bytes.data, downloads_.mapped(), bytes.size);
}

void CommandQueue::dispatch(const Pipeline& pipeline, ConstBytes parameters,
                            std::span<const BufferRange> operands, kernels::Groups groups) {
  if (!recording_.parameters.has_room(parameters.size + parameter_overlap)) pace();
  CommandList& commands = with_room();
  commands.dispatch(pipeline, recording_.parameters.add(parameters), operands, groups);
}

void CommandQueue::execute(std::shared_ptr<const CommandList> reusable) {
  CommandList& commands = with_room();
  commands.execute(*recording_.executed.emplace_back(std::move(reusable)));
}

void CommandQueue::pace() {
  if (!recording_.commands.is_empty()) {
    or_lose_state([&] {
      const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &recording_.commands.end()};
      check(patiently([&] { return vkQueueSubmit(queue_, 1, &info, recording_.done.get()); }),
            "submitting commands");
    });
    recording_.running = true;
  }
  std::swap(recording_, submitted_);
  wait_for(recording_);
  make_reusable(recording_);
}

void CommandQueue::finish() {
  pace();
  wait_for(submitted_);
}

CommandList& CommandQueue::with_room() {
  if (recording_.commands.is_full()) pace();
  return recording_.commands;
}

void CommandQueue::wait_for(Submission& submission) {
  if (!submission.running) return;
  const VkFence& done = submission.done.get();
  poll_briefly([&] { return vkGetFenceStatus(device_, done) != VK_NOT_READY; }, patience_);
  or_lose_state([&] {
    check(patiently([&] { return vkWaitForFences(device_, 1, &done, VK_TRUE, UINT64_MAX); }),
          "waiting for the device");
  });
  submission.executed.clear();
  submission.running = false;
}

void CommandQueue::make_reusable(Submission& submission) {
  if (submission.commands.is_empty()) return;
  or_lose_state([&] {
    check(patiently([&] { return vkResetFences(device_, 1, &submission.done.get()); }),
          "reusing a fence");
    submission.commands.clear();
  });
  submission.uploads.clear();
  submission.parameters.clear();
}

}  // namespace gpud::core::vulkan
