#pragma once

#include <gpud/gpud.h>

#include "client/library/session/operations.hpp"

namespace gpud::core::client {

/// As gpud_measure and gpud_measure_with_weights.
gpud_measurement measure(const Call& call, double seconds, bool with_transfers, size_t weights = 0);

}  // namespace gpud::core::client
