#pragma once

#include <atomic>
#include <memory>

namespace gpud::core::server {

/// The device memory of a session, which counts towards its key's too. Any thread may read it.
struct Account {
  std::shared_ptr<Account> parent;
  uint64_t limit = UINT64_MAX;
  std::atomic<uint64_t> used{0};
};

}  // namespace gpud::core::server
