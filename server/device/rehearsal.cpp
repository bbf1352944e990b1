#include "server/device/rehearsal.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "server/device/open_device.hpp"
#include "server/process/child_process.hpp"
#include "server/process/frame_file.hpp"

namespace gpud::core::server {
namespace {

/// False if the child still has its end of the channel after so long.
bool hangs_up_within(const Spawned& child, Seconds time) {
  pollfd watched{child.channel.get(), POLLRDHUP, 0};
  const auto milliseconds = static_cast<int>(std::min<double>(time.count() * 1000, INT_MAX));
  int ready = 0;
  while ((ready = poll(&watched, 1, milliseconds)) < 0 && errno == EINTR) continue;
  return ready > 0;
}

}  // namespace

bool rehearse_elsewhere(const Settings& settings, Assignment assignment,
                        const std::string& request) {
  assignment.role = Role::rehearsal;
  Spawned child{};
  try {
    const Descriptor file = make_frame_file();
    if (write(file.get(), request.data(), request.size()) != std::ssize(request)) return false;
    child = spawn_child(own_program(), settings, assignment);
    send_parcel(child.channel.get(), "rehearse", file.get());
  } catch (const std::exception&) {
    return false;
  }

  const bool has_ended = hangs_up_within(child, settings.hang_timeout);
  if (!has_ended) kill(-child.pid, SIGKILL);
  int status = 0;
  while (waitpid(child.pid, &status, 0) < 0 && errno == EINTR) continue;
  if (!has_ended) fail(ErrorKind::internal, "the driver's compiler hung on a kernel");
  if (WIFSIGNALED(status))
    fail(ErrorKind::internal, "the driver's compiler ", describe_exit(status));
  return status == 0;
}

void run_rehearsal(const Settings& settings, const Assignment& assignment) {
  const Descriptor file = std::move(receive_parcel(inherited_channel).value().socket);
  std::string request(lseek(file.get(), 0, SEEK_END), '\0');
  if (pread(file.get(), request.data(), request.size(), 0) != std::ssize(request))
    fail(ErrorKind::unavailable, "cannot read a kernel: ", system_message(errno));
  OpenDevice(settings, assignment).device->rehearse(request);
}

}  // namespace gpud::core::server
