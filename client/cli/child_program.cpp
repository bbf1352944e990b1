#include "child_program.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>

#include "terminal.hpp"

namespace gpuctl {
namespace {

constexpr int not_executable = 126;
constexpr int not_found = 127;

/// Gives the wait status. A terminal sends its own signals to the child as well.
int wait_and_forward(pid_t child, const sigset_t& awaited) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&awaited, &info);
    const bool is_from_terminal =
        info.si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
    if (signal > 0 && signal != SIGCHLD && !is_from_terminal) kill(child, signal);
  }
  return status;
}

}  // namespace

Ending run_program(const std::vector<std::string>& command,
                   const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> words = command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  // They stay blocked afterwards, so that a late one cannot cut the report short.
  sigset_t awaited;
  sigset_t original;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &awaited, &original);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    std::cerr << "gpuctl: cannot run " << printable(command[0]) << ": " << std::strerror(error)
              << '\n';
    return {.status = error == ENOENT ? not_found : not_executable, .has_started = false};
  }
  const int status = wait_and_forward(child, awaited);
  if (WIFSIGNALED(status)) return {.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
  return {.status = WEXITSTATUS(status)};
}

int end_like(const Ending& ending) {
  if (ending.signal == 0) return ending.status;
  const rlimit no_core{};  // ours would replace the program's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, ending.signal);
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  std::raise(ending.signal);
  return ending.status;
}

}  // namespace gpuctl
