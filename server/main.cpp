#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "server/compile/compiler.hpp"
#include "server/io/channel.hpp"
#include "server/supervisor/supervisor.hpp"
#include "server/tuning/tuner.hpp"
#include "server/worker/probe.hpp"
#include "server/worker/worker.hpp"

namespace gpud::core::server {
namespace {

std::string default_state_dir() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state && *state != '\0') return text(state, "/gpud");
  const char* home = std::getenv("HOME");
  return home && *home != '\0' ? text(home, "/.local/state/gpud") : "/var/lib/gpud";
}

void add_seconds(CLI::App& app, const std::string& name, Seconds& target, double least,
                 const std::string& description) {
  app.add_option_function<double>(
         name, [&target](double value) { target = Seconds(value); }, description)
      ->check(CLI::Range(least, 86400.0).description(""))
      ->type_name("SECONDS")
      ->default_str(text(target.count()));
}

void add_options(CLI::App& app, Settings& settings) {
  app.set_version_flag("--version", "gpud " GPUD_VERSION);
  app.add_option("--listen", settings.listen, "Where clients connect; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_flag("--insecure", settings.insecure,
               "Allow an address other than loopback, with no key and no encryption");
  app.add_option("--state-dir", settings.state_dir,
                 "Where device ids, test results, tuning and compiled kernels are kept")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--kernel-cache", settings.kernel_cache_mib,
                 "The most MiB of compiled kernels to keep for each device; 0 keeps none")
      ->check(CLI::Range(0, 1 << 20).description(""))
      ->type_name("MIB")
      ->capture_default_str();
  app.add_option("--backends", settings.backends, "The backends to look for, separated by commas")
      ->delimiter(',')
      ->envname("GPUD_BACKENDS")
      ->check(CLI::IsMember(settings.backends));
  add_seconds(app, "--probe-timeout", settings.probe_timeout, 0.1,
              "How long a driver may take to list or open its devices");
  add_seconds(app, "--hang-timeout", settings.hang_timeout, 3,
              "How long a worker may make no progress before it is replaced");
  add_seconds(app, "--tuning-time", settings.tuning_time, 0,
              "How long each GPU's kernels may be timed, in the background; 0 times none");
  app.add_flag("--allow-kernels", settings.allows_kernels,
               "Compile clients' source, which lets them read any file that this daemon can");
  add_seconds(app, "--compile-timeout", settings.compile_timeout, 0.1,
              "How long one request of `gpuctl compile` may take");
  app.add_option("--compile-memory", settings.compile_memory_mib,
                 "The most MiB that it may take, beyond the driver's own")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("MIB")
      ->capture_default_str();
  const std::vector<std::string> levels{"debug", "info", "warning", "error"};
  app.add_option_function<std::string>(
         "--log-level",
         [&settings, levels](const std::string& name) {
           settings.log_level =
               static_cast<LogLevel>(std::ranges::find(levels, name) - levels.begin());
         },
         "The least important lines to log")
      ->check(CLI::IsMember(levels))
      ->default_str("info");
}

/// For gpud's own processes and tests. They are not in --help, and not a promise.
void add_hidden_options(CLI::App& app, Settings& settings, Assignment& assignment) {
  app.option_defaults()->group("");
  app.add_flag("--private", settings.is_private);
  app.add_flag("--test-minimal-devices", settings.switches.minimal_devices);
  app.add_option("--test-group-size", settings.switches.group_size);
  app.add_flag("--test-validate", settings.switches.validate);
  app.add_option("--test-max-binding", settings.max_binding);
  app.add_flag("--test-skip-self-test", settings.skips_self_test);
  app.add_flag("--test-tune-software", settings.tunes_software);
  app.add_option("--child-role", assignment.role);
  app.add_option("--child-fatal-trial", assignment.fatal_trials);
  app.add_option("--child-backend", assignment.backend);
  app.add_option("--child-driver", assignment.driver);
  app.add_option("--child-identity", assignment.identity);
  app.add_option("--child-device", assignment.id);
}

int run_child(const Settings& settings, const Assignment& assignment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fcntl(inherited_channel, F_SETFD, FD_CLOEXEC);
  signal(SIGTTOU, SIG_IGN);  // it logs to the terminal from a background process group
  const bool is_probe = assignment.id.empty();
  start_logging(is_probe ? assignment.backend : assignment.id, settings.log_level);
  try {
    const std::array by_role{run_worker, run_tuner, run_compiler};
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
  Settings settings{.state_dir = default_state_dir(), .command_line = {argv, argv + argc}};
  Assignment assignment;
  CLI::App app("Runs tensor operations on this machine's devices for thin clients.", "gpud");
  add_options(app, settings);
  add_hidden_options(app, settings, assignment);
  CLI11_PARSE(app, argc, argv);

  if (settings.is_private) settings.allows_kernels = true;
  signal(SIGPIPE, SIG_IGN);
  if (!assignment.backend.empty()) return run_child(settings, assignment);
  // Or the pipes, ports and locks of the program that started it would stay open here.
  if (settings.is_private) closefrom(inherited_channel + 1);
  start_logging("gpud", settings.log_level);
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
