#include "server/io/activity.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "protocol/error.hpp"

namespace gpud::core::server {

Activity::Activity(Descriptor file)
    : file_(file ? std::move(file) : Descriptor(memfd_create("activity", MFD_CLOEXEC))) {
  void* start =
      ftruncate(file_.get(), sizeof(Shared)) != 0
          ? MAP_FAILED
          : mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (start == MAP_FAILED)
    fail(ErrorKind::unavailable, "cannot share memory: ", system_message(errno));
  shared_.reset(static_cast<Shared*>(start),
                [](Shared* mapped) { munmap(mapped, sizeof(Shared)); });
}

void Activity::note(std::string_view op, std::string_view client) {
  const auto store = [](auto& field, std::string_view words) {
    field[words.copy(field.data(), field.size() - 1)] = '\0';
  };
  store(shared_->op, op);
  store(shared_->client, client);
}

std::string Activity::describe() const {
  const Shared seen = *shared_;
  const auto load = [](const auto& field) {
    return std::string(field.data(), strnlen(field.data(), field.size()));
  };
  return seen.op[0] == '\0' ? "" : load(seen.op) + " for " + load(seen.client);
}

}  // namespace gpud::core::server
