#pragma once

// Frames in a file that has no name, for messages too long for a channel.

#include <vector>

#include "base/os/handover.hpp"
#include "protocol/wire/frame.hpp"

namespace gpud::core::server {

Descriptor make_frame_file();

/// In place of what it held.
void write_frames(const Descriptor& file, const std::vector<Frame>& frames);

std::vector<Frame> read_frames(const Descriptor& file);

}  // namespace gpud::core::server
