#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/os/handover.hpp"

namespace gpud::core::server {

/// A memory file as a `Shared`, which is all zeros in a new file.
template <class Shared>
std::shared_ptr<Shared> map_shared(int file) {
  void* start = ftruncate(file, sizeof(Shared)) != 0
                    ? MAP_FAILED
                    : mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED)
    fail(ErrorKind::unavailable, "cannot share memory: ", system_message(errno));
  return {static_cast<Shared*>(start), [](Shared* mapped) { munmap(mapped, sizeof(Shared)); }};
}

}  // namespace gpud::core::server
