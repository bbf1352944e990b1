#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// Each such kernel has rules of its own, which ../user_kernel.hpp applies.
struct UserKernel : FamilyDefaults {
  template <class Input>
  static typename Given<Input>::Shape shape(const Given<Input>& /*call*/) {
    fail(ErrorKind::invalid, "a user's kernel is run, not applied");
  }
};

}  // namespace gpud::core::families
