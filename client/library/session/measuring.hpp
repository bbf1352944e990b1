#pragma once

#include <gpud/gpud.h>

#include "client/library/session/kernel.hpp"
#include "client/library/session/operations.hpp"

namespace gpud::core::client {

/// As gpud_measure and gpud_measure_with_weights.
gpud_measurement measure(const Call& call, double seconds, bool with_transfers, size_t weights = 0);

/// As gpud_measure_kernel.
gpud_measurement measure(const KernelCall& call, double seconds);

}  // namespace gpud::core::client
