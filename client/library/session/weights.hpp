#pragma once

#include "client/library/session/tensor.hpp"

namespace gpud::core::client {

struct CachedWrite {
  Tensor tensor;
  ConstBytes bytes;
};

/// As gpud_write_cached. Gives the number that the daemon had.
size_t write_cached(const std::vector<CachedWrite>& writes);

}  // namespace gpud::core::client
