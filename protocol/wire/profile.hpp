#pragma once

// What a session's launches were, and how long they took. ProfilePart in gpud.capnp explains the
// fields.

#include <chrono>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "protocol/ops/ops.hpp"
#include "protocol/tensor/dims.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

constexpr size_t max_profiled_launches = size_t{1} << 16;
constexpr size_t max_profile_size = 32 * mebibyte;  // of the launches' size_of()
constexpr size_t max_busy_spans = size_t{1} << 14;

enum class ProfileDetail : uint16_t { none, spans, launches };

/// As a profile gives a time.
inline double seconds_of(std::chrono::steady_clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

struct BusySpan {
  double begin, end;
};

struct LaunchDemand {
  double operations = 0;
  double bytes = 0;
  DType arithmetic = DType::f32;
};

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
  double noted = 0;
  LaunchDemand demand{};
  Op main_op{};
};

/// In memory, which is more than it takes in a message.
inline size_t size_of(const ProfiledLaunch& launch) {
  size_t size = sizeof launch + launch.ops.size() * sizeof(ProfiledOp) + launch.kernel.size() +
                launch.shape.allocated_bytes();
  for (const ProfiledTensor& tensor : launch.tensors)
    size += sizeof tensor + tensor.shape.allocated_bytes();
  return size;
}

/// The launches that a profile had no room for.
struct OmittedLaunches {
  uint64_t count = 0;
  double seconds = 0;
};

}  // namespace gpud::core
