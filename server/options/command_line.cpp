#include "server/options/command_line.hpp"

#include <CLI/CLI.hpp>

#include <regex>

#include "base/manuals/paths.hpp"
#include "base/manuals/tools.hpp"
#include "server/options/config_file.hpp"
#include "server/options/config_printer.hpp"

namespace gpud::core::server {
namespace {

std::string default_state_dir() {
  const char* state = std::getenv("XDG_STATE_HOME");
  try {
    if (state && *state != '\0') return manuals::expand_home(text(state, "/gpud"));
  } catch (const CLI::ValidationError& error) {
    fail(ErrorKind::invalid, "$XDG_STATE_HOME: ", error.what());
  }
  const char* home = std::getenv("HOME");
  return home && *home != '\0' ? text(home, "/.local/state/gpud") : service_state_dir;
}

CLI::Validator matching(const std::string& pattern, const std::string& expected) {
  return {[=](const std::string& value) {
            return value.size() < 64 && std::regex_match(value, std::regex(pattern))
                       ? ""
                       : "it takes " + expected + ", not '" + value + "'";
          },
          ""};
}

void add_seconds(CLI::App& app, const std::string& name, Seconds& target, double least,
                 const std::string& description) {
  app.add_option_function<double>(
         name, [&target](double value) { target = Seconds(value); }, description)
      ->check(matching("[0-9.e+-]+", "a number of seconds"))
      ->check(CLI::Range(least, 86400.0).description(""))
      ->type_name("SECONDS")
      ->default_str(text(target.count()));
}

/// `target` is in bytes if the unit is KIB.
void add_amount(CLI::App& app, const std::string& name, uint64_t& target, const std::string& unit,
                uint64_t least, uint64_t most, const std::string& description) {
  const uint64_t scale = unit == "KIB" ? kibibyte : 1;
  app.add_option_function<uint64_t>(
         name, [&target, scale](uint64_t value) { target = value * scale; }, description)
      ->check(matching("0|[1-9][0-9]*", "a whole number"))
      ->check(CLI::Range(least / scale, most / scale).description(""))
      ->type_name(unit)
      ->default_str(text(target / scale));
}

template <class Enum>
void add_choice(CLI::App& app, const std::string& name, Enum& target,
                const std::vector<std::string>& names, const std::string& description) {
  const auto choose = [&target, names](const std::string& chosen) {
    target = static_cast<Enum>(std::ranges::find(names, chosen) - names.begin());
  };
  app.add_option_function<std::string>(name, choose, description)
      ->check(CLI::IsMember(names))
      ->default_str(names.at(static_cast<size_t>(target)));
}

CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<std::string>& target,
                      const std::string& description) {
  return app.add_option(name, target, description)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
}

void add_access_options(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Access");
  app.add_option("--listen", settings.listen,
                 "Where clients connect; any address but loopback takes only keys")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  CLI::Option* insecure = app.add_flag("--insecure", settings.insecure,
                                       "Take clients with no key and no encryption on any address");
  app.add_flag("--keys-only", settings.keys_only, "Take only keys on loopback too")
      ->excludes(insecure);
  app.add_flag("--announce", settings.announces,
               "Tell the local network of this daemon, by mDNS through Avahi");
  app.add_option("--key-file", settings.key_file,
                 "More keys, each as NAME:KEY or NAME:KEY:kernels; $GPUD_KEYS may hold the same")
      ->check([](const std::string& name) {
        return name.find('/') == std::string::npos && name != without_keys(name)
                   ? "it takes a file's name; put a key itself in $GPUD_KEYS"
                   : "";
      })
      ->transform(manuals::typed_path)
      ->type_name("FILE");
  app.add_flag("--allow-kernels", settings.allows_kernels,
               "Compile and run any client's source, which lets it do all that this daemon can");
}

void add_device_options(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Devices");
  const std::string device = "(cuda|opencl|vulkan|cpu)(:(0|[1-9][0-9]*))?";
  add_list(app, "--backends", settings.backends, "The backends to look for")
      ->envname("GPUD_BACKENDS")
      ->default_str(CLI::detail::join(settings.backends))
      ->check(CLI::IsMember(settings.backends));
  add_list(app, "--devices", settings.devices, "Serve only these devices, or backends")
      ->check(matching(device, "devices or backends"));
  add_list(app, "--require", settings.required,
           "Not be ready without each of these: gpu, a backend or a device")
      ->check(matching("gpu|" + device, "gpu, backends or devices"));
  add_seconds(app, "--probe-timeout", settings.probe_timeout, 0.1,
              "How long a driver may take to list or open its devices");
  add_seconds(app, "--hang-timeout", settings.hang_timeout, 3,
              "How long a worker may make no progress before it is replaced");
  add_seconds(app, "--tuning-time", settings.tuning_time, 0,
              "How long each GPU's kernels may be timed, in the background; 0 times none");
}

void add_limit_options(CLI::App& app, Settings& settings) {
  constexpr uint64_t most = 1 << 30;
  SessionLimits& limits = settings.session_limits;
  app.option_defaults()->group("Limits");
  add_amount(app, "--max-memory", settings.max_memory_mib, "MIB", 0, most,
             "Of each device, for each key or local user; 0 allows all of it");
  add_amount(app, "--max-sessions", settings.max_sessions, "COUNT", 1, most,
             "On each device, for each key or local user");
  add_amount(app, "--max-handshakes", settings.max_handshakes, "COUNT", 1, most,
             "Connections that have not said hello; then the oldest is dropped");
  add_amount(app, "--max-frame", limits.max_frame, "KIB", SessionLimits::least_frame, max_body_size,
             "The size of a client's frames");
  add_amount(app, "--max-ops", limits.max_ops, "COUNT", SessionLimits::least_ops, most,
             "Commands in flight in a session");
  add_amount(app, "--max-tensors", limits.max_buffers, "COUNT", 1, most,
             "In a session, not counting views");
  add_seconds(app, "--resume-time", settings.resume_time, 0,
              "How long a session waits for its dropped connection");
  add_seconds(app, "--compile-timeout", settings.compile_timeout, 0.1,
              "How long one request of `gpuctl compile` may take");
  add_amount(app, "--compile-memory", settings.compile_memory_mib, "MIB", 1, most,
             "How much it may take, beyond the driver's own");
  add_amount(app, "--kernel-cache", settings.kernel_cache_mib, "MIB", 0, most,
             "Of compiled kernels to keep on disk for each device; 0 keeps none");
  add_amount(app, "--weight-cache", settings.weight_cache_mib, "MIB", 0, most,
             "Of clients' weights to keep on disk; 0 keeps none");
}

void add_operating_options(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Operation");
  app.add_option("--state-dir", settings.state_dir,
                 "Where keys, device ids, test results, tuning and caches are kept; by default "
                 "$XDG_STATE_HOME/gpud, else ~/.local/state/gpud")
      ->transform(manuals::typed_path)
      ->type_name("DIR");
  app.add_option("--metrics", settings.metrics,
                 "Where to serve /healthz, /readyz and /metrics, with no key")
      ->type_name("HOST:PORT");
  add_seconds(app, "--drain-time", settings.drain_time, 0,
              "How long sessions may go on after SIGTERM");
  add_choice(app, "--log-level", settings.log_level, {"debug", "info", "warning", "error"},
             "The least important lines to log");
  add_choice(app, "--log-format", settings.log_format, {"text", "json"}, "Of each line");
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
  app.add_flag("--test-skip-first-start", settings.skips_first_start)
      ->envname("GPUD_TEST_SKIP_FIRST_START");
  app.add_flag("--test-tune-software", settings.tunes_software);
  app.add_option("--child-role", assignment.role);
  app.add_option("--child-fatal-trial", assignment.fatal_trials);
  app.add_option("--child-backend", assignment.backend);
  app.add_option("--child-driver", assignment.driver);
  app.add_option("--child-identity", assignment.identity);
  app.add_option("--child-device", assignment.id);
  app.add_option("--child-owner", assignment.owner_id);
  app.add_option("--child-ledger", assignment.ledger_file);
  app.add_option("--child-card-use", assignment.card_use_file);
  app.add_option("--child-checks-done", assignment.checks_done);
  app.add_option("--child-offered", assignment.offered.bits);
}

void add_key_commands(CLI::App& app, Invocation& invocation, KeyCommand& command) {
  using Verb = KeyCommand::Verb;
  CLI::App& key = *app.add_subcommand("key", "Manage keys; a running daemon follows")
                       ->require_subcommand(1)
                       ->fallthrough();
  const auto add_verb = [&](const char* name, Verb verb, const char* description) {
    return key.add_subcommand(name, description)->fallthrough()->callback([&, verb] {
      command.verb = verb;
      invocation.key_command = command;
      invocation.serves = false;
    });
  };
  CLI::App& add = *add_verb("add", Verb::add, "Make a key, and print an address that holds it");
  add.add_option("name", command.name, "Who it is for")->required();
  add.add_flag("--kernels", command.allows_kernels,
               "Let it compile and run source, and so do all that the daemon can");
  add.add_option("--host", command.host,
                 "The host in the address; by default the one listened on, or this machine's name");
  add_verb("list", Verb::list, "List the keys' names")
      ->add_flag("--json", command.json, "Print JSON");
  add_verb("revoke", Verb::revoke, "Remove a key, end its sessions and delete its weights")
      ->add_option("name", command.name)
      ->required();
}

/// One reading of the arguments.
struct Parser {
  Parser() {
    Settings& settings = invocation.settings;
    app.set_version_flag("--version", "gpud " GPUD_VERSION);
    app.add_option("--config", config,
                   "A TOML file, whose keys are the options in the groups below")
        ->transform(manuals::typed_path)
        ->type_name("FILE");
    app.add_option(
           "--share", shared_key,
           "Print an address with the key of this name, which is made if need be, and then serve")
        ->type_name("NAME");
    app.add_flag("--print-config", prints_config,
                 "Print a commented configuration file that holds the other options, and exit");
    add_key_commands(app, invocation, key_command);
    add_access_options(app, settings);
    add_device_options(app, settings);
    add_limit_options(app, settings);
    add_operating_options(app, settings);
    add_hidden_options(app, settings, invocation.assignment);
  }

  void parse(const std::vector<std::string>& arguments) {
    invocation.settings.command_line = arguments;
    app.parse(std::vector(arguments.rbegin(), arguments.rend() - 1));
  }

  std::string path_in_config(const std::string& written) const {
    const std::filesystem::path folder = std::filesystem::path(config).parent_path();
    return folder / manuals::expand_home(written, folder);
  }

  /// The flags that an entry stands for, or none if the command line has that option.
  std::vector<std::string> flags_for(const ConfigEntry& entry) const {
    const CLI::Option* option = app.get_option_no_throw("--" + entry.name);
    if (!option || !is_setting(*option)) {
      fail(ErrorKind::invalid, entry.place, ": there is no option '", entry.name,
           "'; `gpud --help` lists them");
    }
    const bool is_flag = !manuals::takes_value(*option);
    if (is_flag != entry.flag.has_value()) {
      fail(ErrorKind::invalid, entry.place, ": '", entry.name,
           is_flag ? "' takes true or false" : "' takes a value, not true or false");
    }
    std::vector<std::string> flags;
    if (entry.flag == true) flags.push_back("--" + entry.name);
    for (const std::string& value : entry.values) {
      flags.push_back("--" + entry.name + '=' + (is_path(*option) ? path_in_config(value) : value));
    }
    return option->count() > 0 ? std::vector<std::string>{} : flags;
  }

  Invocation invocation;
  KeyCommand key_command;
  std::string config;
  std::string shared_key;
  bool prints_config = false;
  CLI::App app{"Runs tensor operations on this machine's devices for thin clients.", "gpud"};
};

std::vector<std::string> with_config(const Parser& parser) {
  std::vector<std::string> arguments = parser.invocation.settings.command_line;
  for (const ConfigEntry& entry : read_config_file(parser.config)) {
    try {
      const std::vector<std::string> flags = parser.flags_for(entry);
      arguments.insert(arguments.begin() + 1, flags.begin(), flags.end());
      Parser().parse(arguments);
    } catch (const CLI::ParseError& error) {
      fail(ErrorKind::invalid, entry.place, ": ", error.what());
    }
  }
  return arguments;
}

/// A key in one's own folder opens nothing on the service, and that is easy to miss.
void point_to_service(const Settings& settings) {
  std::error_code unknown;
  if (settings.state_dir == service_state_dir ||
      !std::filesystem::exists(service_state_dir, unknown))
    return;
  std::cerr << "gpud: these keys are in " << settings.state_dir
            << "; the service's take `sudo gpud --config /etc/gpud/gpud.toml key ...`\n";
}

}  // namespace

Invocation read_command_line(const std::vector<std::string>& arguments) {
  auto parser = std::make_unique<Parser>();
  if (manuals::answer_tools(parser->app, arguments)) return {.exit_status = EXIT_SUCCESS};
  try {
    parser->parse(arguments);
  } catch (const CLI::ParseError& error) {
    std::ostringstream complaint;
    const int status = parser->app.exit(error, std::cout, complaint);
    std::cerr << without_keys(complaint.str());
    return {.exit_status = status};
  }
  // A child's arguments hold what the file said when the daemon started.
  if (!parser->config.empty() && parser->invocation.assignment.backend.empty()) {
    const std::vector<std::string> all = with_config(*parser);
    parser = std::make_unique<Parser>();
    parser->parse(all);
  }
  if (parser->prints_config) {
    print_config(parser->app);
    return {.exit_status = EXIT_SUCCESS};
  }
  Invocation& invocation = parser->invocation;
  if (parser->app.count("--state-dir") == 0) invocation.settings.state_dir = default_state_dir();
  if (invocation.key_command && parser->app.count("--state-dir") == 0)
    point_to_service(invocation.settings);
  if (!parser->shared_key.empty() && invocation.serves)
    invocation.key_command = {KeyCommand::Verb::share, parser->shared_key};
  if (Settings& settings = invocation.settings; settings.is_private) {
    settings.allows_kernels = true;
    settings.weight_cache_mib = 0;
    settings.resume_time = settings.drain_time = {};
  }
  return invocation;
}

}  // namespace gpud::core::server
