#pragma once

// Passing sockets between processes on one machine: from a client to its private daemon, and from
// the supervisor to a worker.

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gpud::core {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

/// The text of an errno value.
std::string system_message(int error);

/// Two connected local sockets of `type`, such as SOCK_STREAM.
std::pair<Descriptor, Descriptor> socket_pair(int type);

/// Where a process that spawn_with_channel started finds its end of the channel.
constexpr int inherited_channel = 3;

struct Spawned {
  pid_t pid;
  Descriptor channel;
};

/// Starts `program`, searching PATH, in a process group of its own: its parent decides when it
/// ends, not a terminal. It inherits only the channel and, unless `silent`, standard error.
Spawned spawn_with_channel(const std::string& program, std::vector<std::string> arguments,
                           bool silent);

/// One message on a channel.
struct Parcel {
  std::string text;   // not empty
  Descriptor socket;  // may be absent
};

/// Never blocks. False, with errno set, if the channel is full or closed.
bool send_parcel(int channel, const std::string& text, int socket = -1);

/// For a readable channel. Nothing once the peer has closed it.
std::optional<Parcel> receive_parcel(int channel);

}  // namespace gpud::core
