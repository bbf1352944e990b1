#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "server/compile/compiler.hpp"
#include "server/device/probe.hpp"
#include "server/device/rehearsal.hpp"
#include "server/io/channel.hpp"
#include "server/keys/commands.hpp"
#include "server/options/command_line.hpp"
#include "server/supervisor/announcer.hpp"
#include "server/supervisor/supervisor.hpp"
#include "server/tuning/tuner.hpp"
#include "server/verify/checker.hpp"
#include "server/worker/worker.hpp"

namespace gpud::core::server {
namespace {

int run_child(const Settings& settings, const Assignment& assignment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fcntl(inherited_channel, F_SETFD, FD_CLOEXEC);
  signal(SIGTTOU, SIG_IGN);  // it logs to the terminal from a background process group
  const bool is_probe = assignment.id.empty();
  start_logging(is_probe ? assignment.backend : assignment.id, settings.log_level,
                settings.log_format);
  try {
    const std::array by_role{run_worker,   run_scout,     run_tuner,    run_checker,
                             run_compiler, run_announcer, run_rehearsal};
    (is_probe ? run_probe : by_role.at(static_cast<size_t>(assignment.role)))(settings, assignment);
    return EXIT_SUCCESS;
  } catch (const std::exception& exception) {
    const auto* setup = dynamic_cast<const SetupError*>(&exception);
    send_notice(inherited_channel, {.topic = Notice::Topic::failed,
                                    .reason = exception.what(),
                                    .remedy = setup ? setup->command : ""});
    return EXIT_FAILURE;
  }
}

int run(int argc, char** argv) {
  const Invocation invocation = read_command_line({argv, argv + argc});
  if (invocation.exit_status) return *invocation.exit_status;
  const Settings& settings = invocation.settings;

  umask(S_IRWXG | S_IRWXO);  // the state folder holds keys and clients' weights
  for (const int ignored : {SIGPIPE, SIGXFSZ}) signal(ignored, SIG_IGN);
  if (!invocation.assignment.backend.empty()) return run_child(settings, invocation.assignment);
  start_logging("gpud", settings.log_level, settings.log_format);
  if (invocation.key_command) run_key_command(*invocation.key_command, settings);
  if (!invocation.serves) return EXIT_SUCCESS;

  if (settings.is_private) {
    closefrom(inherited_channel + 1);  // the pipes, ports and locks of the program that started it
    unsetenv("NOTIFY_SOCKET");         // which may be a service itself
  }
  run_supervisor(settings);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace gpud::core::server

int main(int argc, char** argv) {
  try {
    return gpud::core::server::run(argc, argv);
  } catch (const std::exception& exception) {
    std::cerr << "gpud: " << exception.what() << '\n';
    return EXIT_FAILURE;
  }
}
