// With libFuzzer, it first writes the seeds to $GPUD_FUZZ_CORPUS. Without, it is a program that
// runs the seeds and a few thousand seeded mutations of them, or as many as its argument says.

#include <gpud/gpud.hpp>

#include <fstream>
#include <iostream>
#include <random>

#include "base/error.hpp"
#include "fuzz/target.hpp"

namespace {

/// False if the input was refused. An internal error is a finding.
bool is_taken(std::string_view input) {
  try {
    gpud::fuzz::run(input);
    return true;
  } catch (const gpud::core::Error& error) {
    if (error.kind() == gpud::core::ErrorKind::internal) throw;
  } catch (const gpud::Error& error) {
    if (error.status() == GPUD_ERROR_INTERNAL) throw;
  }
  return false;
}

}  // namespace

#ifdef GPUD_LIBFUZZER

#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* corpus = std::getenv("GPUD_FUZZ_CORPUS");
  for (int number = 0; const std::string& seed : gpud::fuzz::seeds()) {
    if (corpus)
      std::ofstream(gpud::core::text(corpus, "/seed", number++), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  is_taken({data, size});
  return 0;
}

#pragma GCC visibility pop

#else

// NOLINTNEXTLINE(bugprone-exception-escape): that is how a finding shows
int main(int argc, char** argv) {
  const std::vector<std::string> seeds = gpud::fuzz::seeds();
  for (const std::string& seed : seeds) gpud::fuzz::run(seed);
  const int trials = argc > 1 ? std::stoi(argv[1]) : 2000;
  std::mt19937 random(4783);
  int taken = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::string input = seeds[trial % seeds.size()];
    for (int changes = 1 + trial % 3; changes > 0; --changes)
      input[random() % input.size()] ^= static_cast<char>(1 << random() % 8);
    if (trial % 10 == 0) input.resize(random() % input.size());
    taken += is_taken(input) ? 1 : 0;
  }
  std::cout << "passed: " << taken << " of " << trials << " mutations were taken\n";
  return taken > 0 && taken < trials ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
