#include "support/daemon.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "protocol/transport/address.hpp"

namespace gpud::test {
namespace {

namespace fs = std::filesystem;

/// Otherwise each of the suites' many daemons would time its devices, and verify every op of a GPU.
[[maybe_unused]] const int skips_first_start = setenv("GPUD_TEST_SKIP_FIRST_START", "1", 1);

/// The word after the last `marker`, or nothing.
std::string word_after(const std::string& log, const std::string& marker) {
  const size_t at = log.rfind(marker);
  const size_t end = log.find_first_of(")\n", at);
  return end == std::string::npos ? "" : log.substr(at + marker.size(), end - at - marker.size());
}

/// The daemon looks for modules beside its own program.
fs::path install_with_mock(const fs::path& folder) {
  fs::create_directories(folder / "bin");
  fs::create_directories(folder / "lib/gpud");
  fs::copy_file(prefix() / "bin/gpud", folder / "bin/gpud");
  for (const auto& entry : fs::directory_iterator(prefix() / "lib")) {
    if (!entry.is_directory()) fs::create_symlink(entry, folder / "lib" / entry.path().filename());
  }
  fs::create_symlink(prefix() / "lib/gpud/cpu.so", folder / "lib/gpud/cpu.so");
  fs::create_symlink(prefix() / "lib/mocks/backend.so", folder / "lib/gpud/cuda.so");
  return folder / "bin/gpud";
}

}  // namespace

fs::path prefix() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

Daemon::Daemon(std::vector<std::string> arguments, Backends backends, const fs::path& state) {
  std::string pattern = fs::temp_directory_path() / "gpud-test-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::runtime_error("cannot create " + pattern);
  folder_ = pattern;
  const bool mocked = backends == Backends::mock_and_cpu;
  if (mocked) arguments.insert(arguments.end(), {"--backends=cuda,cpu", "--test-skip-self-test"});
  const auto sets_drain_time = [](const std::string& flag) {
    return flag.starts_with("--drain-time");
  };
  if (std::ranges::none_of(arguments, sets_drain_time)) arguments.emplace_back("--drain-time=0");
  arguments.insert(
      arguments.begin(),
      {mocked ? install_with_mock(folder_) : prefix() / "bin/gpud", "--listen=127.0.0.1:0",
       "--state-dir=" + (state.empty() ? folder_ : state).string()});
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  const int log_file =
      open((folder_ / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log_file, STDERR_FILENO);
    execv(argv[0], argv.data());
    _exit(127);
  }
  close(log_file);
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  wait_for_address();
}

Daemon::~Daemon() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Daemon::log() const {
  std::ostringstream contents;
  contents << std::ifstream(folder_ / "log").rdbuf();
  return contents.str();
}

uint16_t Daemon::port() const {
  return core::parse_address(address_).port;
}

std::string Daemon::add_key(const std::string& name) const {
  const std::string address = run_key_command("add " + name);
  const size_t start = address.find("//") + 2;
  return address.substr(start, address.find('@') - start);
}

void Daemon::revoke_key(const std::string& name) const {
  run_key_command("revoke " + name);
}

std::string Daemon::run_key_command(const std::string& words) const {
  const std::string command =
      core::text(prefix() / "bin/gpud", " key ", words, " --state-dir ", folder_);
  FILE* output = popen(command.c_str(), "r");
  std::string printed(512, '\0');
  if (output) printed.resize(std::fread(printed.data(), 1, printed.size(), output));
  if (!output || pclose(output) != 0) throw std::runtime_error(command + " failed");
  return printed;
}

pid_t Daemon::worker(const std::string& device) const {
  return std::stoi(word_after(log(), device + " is ready (worker "));
}

bool Daemon::stops_cleanly() {
  int status = -1;
  kill(pid_, SIGTERM);
  if (!eventually([&] { return waitpid(pid_, &status, WNOHANG) != 0; })) return false;
  pid_ = 0;
  const std::string lines = log();
  return status == 0 && lines.find("[error]") == std::string::npos &&
         lines.find("Sanitizer") == std::string::npos;
}

void Daemon::wait_for_address() {
  eventually([&] {
    address_ = word_after(log(), "listening on ");
    if (waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
    return !address_.empty() || pid_ == 0;
  });
  if (address_.empty()) throw std::runtime_error("the daemon did not start:\n" + log());
}

}  // namespace gpud::test
