#pragma once

#include "base/error.hpp"
#include "protocol/wire/frame.hpp"

namespace gpud::core {

/// What a daemon allows each session. Its welcome tells the client, which keeps to them.
struct SessionLimits {
  static constexpr uint64_t least_frame = 64 * kibibyte;
  static constexpr uint64_t least_ops = 16;

  /// Even an empty buffer takes host memory, so they are counted.
  void require_room_for_buffer(size_t held) const {
    if (held < max_buffers) return;
    fail(ErrorKind::out_of_memory, "a session holds at most ", max_buffers,
         " tensors (gpud --max-tensors)");
  }

  uint64_t max_frame = max_body_size;
  uint64_t max_ops = 1 << 17;
  uint64_t max_buffers = 1 << 20;
};

}  // namespace gpud::core
