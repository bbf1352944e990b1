#include "server/process/child_process.hpp"

#include <sys/wait.h>

#include <cstring>
#include <filesystem>

namespace gpud::core::server {

std::string own_program() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

std::string describe_exit(int status) {
  if (WIFSIGNALED(status)) {
    return text("was ended by signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")");
  }
  return status == 0 ? "" : text("exited with status ", WEXITSTATUS(status));
}

Spawned spawn_child(const std::string& program, const Settings& settings,
                    const Assignment& assignment) {
  std::vector<std::string> arguments = settings.command_line;
  // A worker that starts a child has an assignment of its own.
  std::erase_if(arguments, [](const std::string& word) { return word.starts_with("--child-"); });
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) arguments.push_back(option + value);
  };
  add("--child-backend=", assignment.backend);
  add("--child-driver=", assignment.driver);
  add("--child-identity=", assignment.identity);
  add("--child-device=", assignment.id);
  add("--child-role=", text(static_cast<int>(assignment.role)));
  add("--child-owner=", assignment.owner_id);
  add("--child-ledger=", text(assignment.ledger_file));
  add("--child-card-use=", text(assignment.card_use_file));
  add("--child-checks-done=", text(assignment.checks_done));
  add("--child-offered=", text(assignment.offered.bits));
  for (const std::string& trial : assignment.fatal_trials) add("--child-fatal-trial=", trial);
  return spawn_with_channel(program, std::move(arguments), false);
}

}  // namespace gpud::core::server
