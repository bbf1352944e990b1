// A file, through gpuctl's .npy reader.

#include <sys/mman.h>
#include <unistd.h>

#include "base/os/handover.hpp"
#include "fuzz/target.hpp"
#include "npy.hpp"

namespace gpud::fuzz {

void run(std::string_view input) {
  const core::Descriptor file(memfd_create("fuzz.npy", 0));
  if (write(file.get(), input.data(), input.size()) != std::ssize(input)) std::abort();
  gpuctl::NpyReader reader("/proc/self/fd/" + std::to_string(file.get()));
  uint64_t count = 1;
  for (const int64_t extent : reader.shape()) count *= static_cast<uint64_t>(extent);
  if (reader.read(count).size() != count * size_of(reader.dtype())) std::abort();
}

std::vector<std::string> seeds() {
  const std::string plain = gpuctl::npy_header(DType::f32, {2, 3}) + std::string(24, '\1');
  std::string swapped = plain;
  swapped.replace(swapped.find("<f4"), 3, ">u4").replace(swapped.find("False"), 5, "True ");
  return {plain, swapped, gpuctl::npy_header(DType::boolean, {}) + '\1',
          gpuctl::npy_header(DType::i64, {0, 5})};
}

}  // namespace gpud::fuzz
