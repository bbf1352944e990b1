#pragma once

// What a session's launches were, and how long they took. ProfilePart in gpud.capnp explains the
// fields.

#include <string>
#include <vector>

#include "protocol/ops/ops.hpp"
#include "protocol/tensor/dims.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

constexpr size_t max_profiled_launches = size_t{1} << 16;

struct ProfiledOp {
  Op op;
  uint64_t command;  // a replay's ops share its number
};

struct ProfiledTensor {
  DType dtype;
  Dims shape;
  bool is_output;
};

struct ProfiledLaunch {
  std::vector<ProfiledOp> ops;
  std::string kernel;
  Dims shape;
  std::vector<ProfiledTensor> tensors;
  double seconds;
  bool is_recorded;
};

/// The launches that a profile had no room for.
struct OmittedLaunches {
  uint64_t count = 0;
  double seconds = 0;
};

}  // namespace gpud::core
