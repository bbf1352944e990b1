#pragma once

#include "server/trials/runner.hpp"

namespace gpud::core::server {

/// Runs the reference's trial calls of an op on inputs of `dtype`. Throws `internal` for a wrong
/// result, and whatever a client's call would for one that the device does not take.
void compare_with_reference(Runner& runner, Op op, DType dtype, bool quick);

}  // namespace gpud::core::server
