#pragma once

#include <gpud/gpud.h>

#include "client/library/session/operations.hpp"

namespace gpud::core::client {

/// As gpud_measure.
gpud_measurement measure(const Call& call, double seconds, bool with_transfers);

}  // namespace gpud::core::client
