// gpuctl exec: becomes a program with the plugins, so that its signals and its status need no
// passing on. A process left beside it says afterwards what was not offloaded.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>

#include "commands.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

constexpr int not_executable = 126;
constexpr int not_found = 127;

[[noreturn]] void fail_to(const std::string& action) {
  throw gpud::Error(GPUD_ERROR_UNAVAILABLE, "cannot " + action + ": " + std::strerror(errno));
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path library_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib";
}

/// The one that was installed with gpuctl, unless the user has built one for their own ggml.
std::filesystem::path find_plugin() {
  const std::filesystem::path name = "libggml-gpud.so";
  std::filesystem::path path = variable("GGML_BACKEND_PATH");
  if (path.filename() != name) path = library_folder() / name;
  if (std::filesystem::exists(path)) return std::filesystem::absolute(path);
  throw gpud::Error(GPUD_ERROR_UNAVAILABLE, "there is no ggml plugin at " + path.string() +
                                                "; give its path in GGML_BACKEND_PATH");
}

/// What ggml will call the devices. Throws if one of them cannot be had.
std::string ggml_names(const Common& common, const std::string& devices) {
  std::vector<std::string> names;
  for (const gpud::Session& session : gpud::connect_each(common.open_any(), devices)) {
    names.push_back("GPUD" + std::to_string(names.size()));
    session.close();
  }
  return join(names, ",");
}

/// A private file for the plugin to write to. client/ggml/offload_log.hpp has its format.
std::string make_log() {
  std::string path = std::filesystem::temp_directory_path() / "gpuctl-exec-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) fail_to("make " + path);
  close(descriptor);
  return path;
}

/// Removes the file. Gives each line once, though several processes may have written it.
std::set<std::string> take_log(const std::string& path) {
  std::set<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.insert(line);
  unlink(path.c_str());
  return lines;
}

/// Empty if nothing did.
std::string what_stayed(const std::set<std::string>& lines) {
  std::vector<std::string> ops;
  std::set<std::string> types;
  uint64_t total = 0;
  std::pair<uint64_t, std::string> largest;
  for (const std::string& line : lines) {
    std::istringstream words(line);
    std::string kind;
    std::string word;
    uint64_t bytes = 0;
    words >> kind;
    if (kind == "op" && words >> word) ops.push_back(word);
    if (kind != "weight" || !(words >> bytes >> word)) continue;
    types.insert(word);
    total += bytes;
    std::string name;
    std::getline(words >> std::ws, name);
    if (bytes > largest.first) largest = {bytes, name};
  }
  std::vector<std::string> parts;
  if (total > 0) {
    parts.push_back(format_bytes(total) + " of weights in " +
                    join({types.begin(), types.end()}, ", ") + ", such as " + largest.second);
  }
  if (!ops.empty()) parts.push_back("the ops " + join(ops, ", "));
  return join(parts, "; ");
}

/// Empty if all was offloaded.
std::string remark_on(const std::string& program, const std::set<std::string>& lines) {
  if (!lines.contains("loaded"))
    return program +
           " did not load the ggml plugin, which a static build of ggml cannot do, and made no "
           "ONNX Runtime session in Python";
  if (!lines.contains("offloaded")) return program + " computed nothing through gpud";
  const std::string stayed = what_stayed(lines);
  return stayed.empty() ? "" : "stayed on the client: " + stayed;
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
  const std::string remark = remark_on(program, take_log(log));
  if (has_run && !remark.empty()) std::cerr << "gpuctl: " + printable(remark) + '\n';
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

int exec(const Common& common, const ExecOptions& options) {
  const std::string devices =
      options.devices.empty() ? variable("GPUD_DEVICE") : join(options.devices, ",");
  std::map<std::string, std::string> variables{{"GGML_BACKEND_PATH", find_plugin()},
                                               {"GPUD_DEVICE", devices}};
  const std::string names = ggml_names(common, devices);
  if (variable("LLAMA_ARG_DEVICE").empty()) variables["LLAMA_ARG_DEVICE"] = names;
  // llama.cpp's encoders of images and sound would take this machine's own GPU.
  if (variable("MTMD_BACKEND_DEVICE").empty())
    variables["MTMD_BACKEND_DEVICE"] = names.substr(0, names.find(','));
  if (const auto site = library_folder() / "gpud-site"; std::filesystem::exists(site)) {
    const std::string own = variable("PYTHONPATH");
    variables["PYTHONPATH"] = site.string() + (own.empty() ? "" : ':' + own);
  }
  if (!common.joined_addresses().empty()) variables["GPUD_SERVER"] = common.joined_addresses();
  const std::string& log = variables["GPUD_OFFLOAD_LOG"] = make_log();
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);

  std::vector<std::string> words = options.command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int reporter = start_reporter(words.front(), log);
  execvp(arguments.front(), arguments.data());

  const int error = errno;
  if (write(reporter, "!", 1) != 1) unlink(log.c_str());
  std::cerr << "gpuctl: cannot run " << printable(words.front()) << ": " << std::strerror(error)
            << '\n';
  return error == ENOENT ? not_found : not_executable;
}

}  // namespace gpuctl
