// A backend whose drivers are the words of $MOCK_DRIVERS. Each has one GPU of its name, except:
//   software*  has a software device    twins    has two devices of one model
//   slow*      answers after a second   refuses  has a device that does not open

#include "backends/interface/backend.hpp"

#include <iterator>

#include "mocks/device.hpp"

namespace {

using namespace gpud::core;

class MockBackend final : public Backend {
 public:
  std::vector<std::string> drivers() const override {
    const char* chosen = std::getenv("MOCK_DRIVERS");
    std::istringstream words(chosen ? chosen : "mock");
    return {std::istream_iterator<std::string>(words), {}};
  }

  std::vector<FoundDevice> load(const std::string& driver,
                                const TestSwitches& /*switches*/) const override {
    if (driver.starts_with("slow")) std::this_thread::sleep_for(std::chrono::seconds(1));
    const DeviceInfo info{
        .name = driver,
        .kind = driver.starts_with("software") ? DeviceKind::software : DeviceKind::gpu,
        .memory = 64 * mebibyte,
        .max_allocation = 48 * mebibyte,
        .dtypes = DTypeSet::all()};
    const auto open = [driver](KernelStore&) {
      if (driver == "refuses") fail(ErrorKind::unsupported, "the card is too old");
      return std::make_unique<gpud::test::MockDevice>();
    };
    return {driver == "twins" ? 2U : 1U, FoundDevice{driver, info, open}};
  }
};

}  // namespace

const Backend* gpud_backend() {
  static const MockBackend backend;
  return &backend;
}
