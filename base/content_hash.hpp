#pragma once

#include <memory>
#include <string>

#include "base/bytes.hpp"

namespace gpud::core {

/// Tells contents apart and finds damage. It is no defence against a chosen collision.
struct ContentHash {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const ContentHash& other) const { return low == other.low && high == other.high; }
  std::string to_string() const;
};

/// For contents that come in pieces.
class Hasher {
 public:
  Hasher();

  void add(ConstBytes bytes);
  ContentHash hash() const;

 private:
  std::shared_ptr<void> state_;
};

ContentHash hash_of(ConstBytes bytes);

}  // namespace gpud::core
