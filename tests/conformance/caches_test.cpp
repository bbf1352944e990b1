#include <fstream>

#include "conformance/rig.hpp"

namespace gpud::test {
namespace {

namespace fs = std::filesystem;

/// A state folder that outlasts its daemons.
class State {
 public:
  State() { fs::create_directories(folder_); }
  ~State() { fs::remove_all(folder_); }

  Daemon start(int cache_mib) const {
    std::vector<std::string> arguments = daemon_arguments(cache_mib);
    arguments.emplace_back("--test-skip-self-test");  // it has kernels of its own
    arguments.emplace_back("--drain-time=30");        // a busy GPU's driver is slow to close
    return Daemon(arguments, Daemon::Backends::real, folder_);
  }

  fs::path kernels() const { return folder_ / "kernels"; }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    std::error_code absent;
    for (const auto& entry : fs::recursive_directory_iterator(kernels(), absent)) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

 private:
  fs::path folder_ = shared_daemon().folder() / "kept";
};

/// Starts a daemon and runs one kernel of each kind.
uint64_t compilations_in_new_daemon(const State& state, const std::string& device) {
  Daemon daemon = state.start(16);
  const Session session = daemon.connect(device);
  const Tensor x = session.upload({2, 2}, std::vector<int32_t>{1, 0, 1, 1});
  const Tensor picked = gpud::apply("take_along_axis", {matmul(x, x), x}) * 7;
  const Tensor sums = gpud::apply("cumulative_sum", {astype(picked, DType::f32)}, {{"axis", 0}});
  CHECK(gpud::apply("max", {sums}, {{"axis", 0}}).to_vector<float>() == std::vector<float>{7, 14});
  const uint64_t compilations = session.counter("compilations");
  session.close();
  const bool stops_cleanly = daemon.stops_cleanly();
  INFO(daemon.log());
  CHECK(stops_cleanly);
  return compilations;
}

TEST_CASE("a restarted daemon compiles nothing, unless its cache is damaged or unusable",
          "[kernels]") {
  FOR_EACH_DEVICE();
  const State state;
  const uint64_t needed = compilations_in_new_daemon(state, rig.device.id);
  REQUIRE(needed == (rig.device.kind == "cpu" ? 0 : 4));
  REQUIRE(state.files().size() == needed);
  if (needed == 0) return;
  CHECK(compilations_in_new_daemon(state, rig.device.id) == 0);

  const std::vector<fs::path> files = state.files();
  fs::resize_file(files[0], fs::file_size(files[0]) / 2);
  std::fstream(files[1]).seekp(100) << "damage";
  fs::copy_file(files[3], files[2], fs::copy_options::overwrite_existing);
  CHECK(compilations_in_new_daemon(state, rig.device.id) == 3);
  CHECK(compilations_in_new_daemon(state, rig.device.id) == 0);

  fs::remove_all(state.kernels());
  std::ofstream(state.kernels()) << "not a folder, so not even root can write in it";
  CHECK(compilations_in_new_daemon(state, rig.device.id) == needed);
}

/// Bit n of `number` chooses the nth op, so each number needs a plan and a kernel of its own.
Tensor graph_of(const Tensor& x, int number) {
  Tensor result = -x;
  for (int bit = 0; bit < 14; ++bit)
    result = (number >> bit & 1) != 0 ? result + x : result + result;
  return result;
}

void check_many_graphs(const Rig& rig) {
  constexpr int graphs = 10000;
  constexpr int cache_mib = 1;
  const State state;
  const Daemon daemon = state.start(cache_mib);
  const Session session = daemon.connect(rig.device.id);
  const Tensor x = session.upload({1}, std::vector<int32_t>{1});
  for (int number = 0; number < graphs; ++number) {
    int32_t expected = -1;
    for (int bit = 0; bit < 14; ++bit) expected += (number >> bit & 1) != 0 ? 1 : expected;
    const Tensor result = graph_of(x, number);
    REQUIRE(result.to_vector<int32_t>()[0] == expected);
  }
  const bool compiles = rig.device.kind != "cpu";
  CHECK(session.counter("compilations") == (compiles ? graphs : 0));
  CHECK(session.counter("cached_kernels") == (compiles ? 1024 : 0));
  CHECK(session.counter("cached_plans") == 1024);
  CHECK(session.counter("memory") <= 1 << 20);
  uint64_t stored = 0;
  for (const fs::path& file : state.files()) stored += fs::file_size(file);
  CHECK(stored <= cache_mib << 20);
  CHECK((stored > 0) == compiles);
}

TEST_CASE("10,000 distinct graphs leave the plan cache under its cap") {
  FOR_EACH_DEVICE();
  if (rig.device.kind == "cpu") check_many_graphs(rig);
}

TEST_CASE("10,000 distinct graphs leave every cache under its cap", "[.soak]") {
  FOR_EACH_DEVICE();
  check_many_graphs(rig);
}

}  // namespace
}  // namespace gpud::test
