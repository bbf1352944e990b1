#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/os/handover.hpp"

namespace gpud::core::server {

/// A memory file whose descriptor every child inherits.
inline Descriptor make_inherited_file(const char* name) {
  const Descriptor file(memfd_create(name, MFD_CLOEXEC));
  return Descriptor(fcntl(file.get(), F_DUPFD, inherited_channel + 1));
}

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
