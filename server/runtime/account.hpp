#pragma once

#include <atomic>
#include <memory>
#include <optional>

namespace gpud::core::server {

/// The device memory of a session, which counts towards its owner's too. Any thread may read it.
struct Account {
  std::shared_ptr<Account> parent;
  std::atomic<uint64_t> used{0};

  // Only an owner has these, and only its pool reads them.
  std::optional<uint64_t> limit;
  uint64_t reserved = 0;  // the whole allocations that its blocks keep from others
};

}  // namespace gpud::core::server
