#include "backends/shared_device.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/interface/backend.hpp"
#include "support/daemon.hpp"

namespace gpud::test {
namespace {

struct NoStore final : core::KernelStore {
  std::optional<std::string> find(const std::string& /*source*/) override { return std::nullopt; }
  void keep(const std::string& /*source*/, const std::function<std::string()>& /*image*/) override {
  }
};

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value && *value != '\0' ? value : fallback;
}

/// 2 for a driver with a GPU, 1 for one with another device, else 0. A process may load only one
/// driver, so a child looks.
int merit_of(const core::Backend& backend, const std::string& driver) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(backend.load(driver, {}).at(0).info.kind == core::DeviceKind::gpu ? 2 : 1);
    } catch (const std::exception&) {
      _exit(0);
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

std::unique_ptr<core::Device> open_device(core::KernelStore& store) {
  const auto path = prefix() / "lib/gpud" / (setting("GPUD_TEST_BACKEND", "cpu") + ".so");
  void* module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr) throw std::runtime_error(dlerror());
  const core::Backend& backend =
      *reinterpret_cast<decltype(&gpud_backend)>(dlsym(module, "gpud_backend"))();
  const std::string driver = std::ranges::max(
      backend.drivers(), {}, [&](const std::string& name) { return merit_of(backend, name); });
  return backend.load(driver, {.validate = setting("GPUD_TEST_VALIDATE", "1") == "1"})
      .at(0)
      .open(store);
}

}  // namespace

core::Device& shared_device() {
  static NoStore store;
  static const std::unique_ptr<core::Device> device = open_device(store);
  return *device;
}

}  // namespace gpud::test
