#include "server/process/frame_file.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"

namespace gpud::core::server {
namespace {

void require_success(bool succeeded) {
  if (!succeeded)
    fail(ErrorKind::unavailable, "cannot keep a message in memory: ", system_message(errno));
}

}  // namespace

Descriptor make_frame_file() {
  Descriptor file(memfd_create("frames", MFD_CLOEXEC));
  require_success(static_cast<bool>(file));
  return file;
}

void write_frames(const Descriptor& file, const std::vector<Frame>& frames) {
  off_t end = 0;
  for (const Frame& frame : frames) {
    const auto size = static_cast<ssize_t>(frame.bytes().size);
    require_success(pwrite(file.get(), frame.bytes().data, size, end) == size);
    end += size;
  }
  require_success(ftruncate(file.get(), end) == 0);
}

std::vector<Frame> read_frames(const Descriptor& file) {
  std::vector<Frame> frames;
  FrameReader reader;
  for (off_t at = 0;;) {
    const MutableBytes space = reader.space();
    const ssize_t count = pread(file.get(), space.data, space.size, at);
    require_success(count >= 0);
    if (count == 0) return frames;
    at += count;
    reader.advance(count);
    while (std::optional<Frame> frame = reader.take()) frames.push_back(std::move(*frame));
  }
}

}  // namespace gpud::core::server
