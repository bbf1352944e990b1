// gpuctl exec: becomes a program with the plugins, so that its signals and its status need no
// passing on. A process left beside it says afterwards what was not offloaded.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <iostream>

#include "programs/process.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

/// A private file for the front ends to write to.
std::string make_log() {
  std::string path = std::filesystem::temp_directory_path() / "gpuctl-exec-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) fail_to("make " + path);
  close(descriptor);
  return path;
}

/// Starts a process that reports once all copies of the returned descriptor are closed, unless a
/// byte was written to it. It is no child of this one, so the program never finds it.
int start_reporter(const std::string& program, const std::string& log) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) fail_to("make a pipe");
  const pid_t starter = fork();
  if (starter < 0) fail_to("start a process");
  if (starter > 0) {
    close(ends[0]);
    waitpid(starter, nullptr, 0);
    return ends[1];
  }
  setsid();  // out of reach of the signals that end the program's group
  if (fork() != 0) std::_Exit(EXIT_SUCCESS);
  for (const int unused : {ends[1], STDIN_FILENO, STDOUT_FILENO}) close(unused);
  char byte = 0;
  const bool has_run = read(ends[0], &byte, 1) == 0;
  const std::string remark = OffloadLog(log).remark_on(program);
  unlink(log.c_str());
  if (has_run && !remark.empty()) std::cerr << "gpuctl: " + printable(remark) + '\n';
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

int exec(const Common& common, const ExecOptions& options) {
  Variables variables = offloading_variables(common, options.devices);
  const std::string log = make_log();
  variables["GPUD_OFFLOAD_LOG"] = log;
  const int reporter = start_reporter(options.command.front(), log);
  const int status = become(options.command, variables);
  if (write(reporter, "!", 1) != 1) unlink(log.c_str());
  return status;
}

}  // namespace gpuctl
