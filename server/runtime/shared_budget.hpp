#pragma once

#include <cstdint>

namespace gpud::core::server {

/// A limit on the memory of several pools together.
class SharedBudget {
 public:
  virtual ~SharedBudget() = default;

  /// Sets this pool's share. Throws `out_of_memory`, and changes nothing, if it grows too large.
  virtual void hold(uint64_t bytes) = 0;

  /// The bytes that no pool holds.
  virtual uint64_t left() const = 0;
};

}  // namespace gpud::core::server
