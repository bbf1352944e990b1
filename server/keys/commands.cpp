#include "server/keys/commands.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iomanip>
#include <iostream>

#include "server/keys/key_files.hpp"
#include "server/state/state_files.hpp"
#include "server/state/weight_folder.hpp"

namespace gpud::core::server {
namespace {

using Verb = KeyCommand::Verb;

/// The daemon's own default is loopback, but a key is for another machine.
std::string address_for_clients(const KeyCommand& command, const Settings& settings) {
  Address address = parse_address(settings.listen);
  if (!command.host.empty()) {
    const Address given = parse_address(command.host);
    address = {given.host,
               command.host.ends_with(text(':', given.port)) ? given.port : address.port};
  } else if (settings.listen == default_address || address.host == "0.0.0.0" ||
             address.host == "::") {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    address.host = name.data();
  }
  return address.to_string();
}

void list_keys(const KeyCommand& command, const Settings& settings) {
  auto all = nlohmann::json::array();
  for (const KeySource& source : key_sources(settings)) {
    for (const Grant& grant : source.read()) {
      all.push_back(
          {{"name", grant.name}, {"kernels", grant.allows_kernels}, {"source", source.name}});
      if (command.json) continue;
      std::cout << std::left << std::setw(32) << grant.name << std::setw(9)
                << (grant.allows_kernels ? "kernels" : "-") << source.name << '\n';
    }
  }
  if (command.json)
    std::cout << nlohmann::json{{"keys", all}}.dump(2, ' ', false,
                                                    nlohmann::json::error_handler_t::replace)
              << '\n';
}

/// Lets root write keys that the daemon's own account can read.
class AsOwnerOf {
 public:
  explicit AsOwnerOf(const std::string& folder) {
    struct stat status{};
    if (geteuid() != 0 || stat(folder.c_str(), &status) != 0) return;
    setfsgid(status.st_gid);
    setfsuid(status.st_uid);
  }
  AsOwnerOf(const AsOwnerOf&) = delete;
  AsOwnerOf& operator=(const AsOwnerOf&) = delete;
  ~AsOwnerOf() {
    setfsuid(geteuid());
    setfsgid(getegid());
  }
};

/// A shell makes the file of `> FILE` readable by everyone.
void keep_output_private() {
  struct stat output{};
  if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))
    fchmod(STDOUT_FILENO, output.st_mode & S_IRWXU);
}

void print_address(const std::string& name, const std::string& key, const std::string& address) {
  std::cout << "gpud://" << key << '@' << address << '\n';
  if (isatty(STDOUT_FILENO) == 0) return;
  std::cerr
      << "gpud: other users can see a command line, so keep that address in a file on the client:\n"
      << "  (umask 077; cat > " << name << ".gpud)    # paste it, then press Enter and Ctrl-D\n"
      << "  gpuctl --server ./" << name << ".gpud devices\n";
}

void change_keys(const KeyCommand& command, const Settings& settings) {
  const std::string& name = command.name;
  check_key_name(name);
  const std::string address = address_for_clients(command, settings);
  std::filesystem::create_directories(settings.state_dir);
  if (command.verb != Verb::revoke) keep_output_private();
  const AsOwnerOf owner(settings.state_dir);
  const Descriptor lock = lock_file(settings.state_dir, O_RDONLY);
  nlohmann::json stored = read_stored_keys(settings);
  nlohmann::json& keys = stored["keys"];

  const bool exists = keys.contains(name);
  if (command.verb == Verb::add && exists) {
    fail(ErrorKind::invalid, "there is a key '", name,
         "' already; revoke it first, or choose another name");
  }
  if (command.verb == Verb::revoke && !exists) {
    fail(ErrorKind::invalid, stored_keys_path(settings).string(), " has no key '", name,
         "'; one from a key file is revoked by taking it out of that file");
  }
  if (!exists) keys[name] = {{"key", random_token()}, {"kernels", command.allows_kernels}};
  const std::string key = keys[name]["key"];
  if (command.verb == Verb::revoke) keys.erase(name);
  if (!exists || command.verb == Verb::revoke)
    replace_file_durably(stored_keys_path(settings), stored.dump(2) + '\n');
  if (command.verb == Verb::revoke) {
    const std::string revoked = Key(key).id;
    WeightFolder(settings.state_dir).remove_if_owner([&](const auto& id) { return id == revoked; });
  } else {
    print_address(name, key, address);
  }
}

}  // namespace

void run_key_command(const KeyCommand& command, const Settings& settings) {
  command.verb == Verb::list ? list_keys(command, settings) : change_keys(command, settings);
  if (!std::cout.flush()) fail(ErrorKind::unavailable, "cannot write to standard output");
}

}  // namespace gpud::core::server
