#pragma once

// One run of the suite covers every device of one backend, through a real daemon:
//   GPUD_TEST_BACKEND   the backend; cpu by default
//   GPUD_TEST_PROFILE   "minimal" takes away optional features, and lowers the binding range to
//                       64 KiB so that small tests are cut as large jobs would be; "pi" takes away
//                       the same features, and has a Raspberry Pi's limits
//   GPUD_TEST_SAMPLE    1 to sample the dtypes, for a driver that is slow to compile
//   GPUD_TEST_NEEDS_GPU if set, software devices are left out, so the backend must have a GPU
//   GPUD_TEST_VALIDATE  0 for a machine without the Vulkan validation layers
//   GPUD_TEST_KERNELS   a word that the names of the kernels that tuning chooses must hold
//
// The cases tagged [kernels] reach every skeleton and every op, and [long] ones have large tensors.

#include "conformance/placement.hpp"
#include "support/daemon.hpp"
#include "support/errors.hpp"

namespace gpud::test {

/// All of them, or in a sample that third of them, from 0 to 2.
std::vector<DType> quantized_dtypes(size_t third);

/// What every case starts with; see FOR_EACH_DEVICE.
struct Rig {
  explicit Rig(const std::string& id);
  explicit Rig(Session opened) : session(std::move(opened)), device(session.device()) {}

  /// Those that the device computes with.
  std::vector<DType> dtypes(bool with_bool = true) const;

  /// For cases that compile many kernels for each dtype: those of dtypes(), or when sampling, one
  /// of them, and the next at the next call.
  std::vector<DType> sampled_dtypes(bool with_bool = true);

  Array random_array(DType dtype, const Shape& shape) {
    return reference::random_array(dtype, shape, random);
  }
  Tensor upload(const Array& array) const { return test::upload(session, array); }
  Placed place(const Array& array, Layout layout) { return {session, array, layout, random}; }

  /// Room for a result, holding other values.
  Placed place_output(const Expected& expected, Layout layout) {
    return place(random_array(expected.array.dtype, expected.array.shape), layout);
  }

  Layout any_layout() { return all_layouts[random() % all_layouts.size()]; }
  int64_t between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  }

  Session session;
  DeviceInfo device;
  std::mt19937 random{20261225};
  size_t samples_taken = 0;
};

/// For the backend and the profile.
std::vector<std::string> daemon_arguments(int kernel_cache_mib = 0, int tuning_seconds = 0);

Daemon& shared_daemon();
bool is_actual_profile();
bool is_minimal_profile();
bool is_sampling();
bool needs_gpu();

/// Throws if the backend has no device, or one that is not ready.
std::vector<std::string> device_ids();

}  // namespace gpud::test

/// Repeats the rest of the case for each device, as `rig`.
#define FOR_EACH_DEVICE()                                              \
  gpud::test::Rig rig(GENERATE(from_range(gpud::test::device_ids()))); \
  INFO(rig.device.id << ", " << rig.device.name)

#define CHECK_MATCHES(actual, expected) \
  CHECK(gpud::reference::difference(actual, expected) == "none")
