// gpuctl exec: runs a program with the ggml plugin, and says what was not offloaded.

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

#include "child_program.hpp"
#include "commands.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The one that was installed with gpuctl, unless the user has built one for their own ggml.
std::filesystem::path find_plugin() {
  const std::filesystem::path name = "libggml-gpud.so";
  std::filesystem::path path = variable("GGML_BACKEND_PATH");
  if (path.filename() != name)
    path =
        std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / name;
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
class LogFile {
 public:
  LogFile() : path_(std::filesystem::temp_directory_path() / "gpuctl-exec-XXXXXX") {
    const int descriptor = mkstemp(path_.data());
    if (descriptor < 0) {
      throw gpud::Error(GPUD_ERROR_UNAVAILABLE,
                        "cannot make " + path_ + ": " + std::strerror(errno));
    }
    close(descriptor);
  }
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

  /// Each once, though several processes may have written it.
  std::set<std::string> lines() const {
    std::set<std::string> all;
    std::ifstream file(path_);
    for (std::string line; std::getline(file, line);) all.insert(line);
    return all;
  }

 private:
  std::string path_;
};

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

void report_offloading(const std::string& program, const Ending& ending,
                       const std::set<std::string>& lines) {
  if (lines.empty()) {
    std::cerr << "gpuctl: " << printable(program) << " computed nothing through the ggml plugin"
              << (ending.status == 0 ? "; a static build of ggml cannot load it\n" : "\n");
  } else if (const std::string stayed = what_stayed(lines); !stayed.empty()) {
    std::cerr << "gpuctl: stayed on the client: " << printable(stayed) << '\n';
  }
}

Ending run_offloaded(const Common& common, const ExecOptions& options) {
  const std::string devices =
      options.devices.empty() ? variable("GPUD_DEVICE") : join(options.devices, ",");
  const LogFile log;
  std::map<std::string, std::string> variables{{"GGML_BACKEND_PATH", find_plugin()},
                                               {"GPUD_DEVICE", devices},
                                               {"GPUD_OFFLOAD_LOG", log.path()}};
  const std::string names = ggml_names(common, devices);
  if (variable("LLAMA_ARG_DEVICE").empty()) variables["LLAMA_ARG_DEVICE"] = names;
  if (!common.joined_addresses().empty()) variables["GPUD_SERVER"] = common.joined_addresses();

  const Ending ending = run_program(options.command, variables);
  if (ending.has_started) report_offloading(options.command.front(), ending, log.lines());
  return ending;
}

}  // namespace

int exec(const Common& common, const ExecOptions& options) {
  return end_like(run_offloaded(common, options));
}

}  // namespace gpuctl
