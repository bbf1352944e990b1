#pragma once

#include <compare>
#include <cstdint>
#include <tuple>
#include <vector>

#include "protocol/task.hpp"

namespace gpud::core::kernels {

enum class Api : uint8_t { cuda, opencl, vulkan };

/// What kernels may assume of a device.
struct Target {
  Api api;
  uint64_t max_group_size;
  uint64_t local_memory;
  bool narrow_storage = true;  // 8- and 16-bit loads and stores
};

/// Apart from the group size, the least that Vulkan 1.1 guarantees.
constexpr Target minimal_target(Api api, uint64_t max_group_size) {
  return {api, max_group_size, 16384, false};
}

/// The tuning of skeletons/matmul.cl.
struct Tile {
  int side = 0;
  int quads_per_thread = 0;
  int depth = 0;

  int extent() const { return 4 * side * quads_per_thread; }
  auto operator<=>(const Tile&) const = default;
};

enum class Skeleton : uint8_t { map, reduce, pick, matmul };

/// Everything that a kernel's source depends on, besides the target. Sizes, offsets, strides and
/// the values of constants are not here: they are parameters.
struct Variant {
  using StepKey = std::tuple<Op, DType, decltype(Step::arguments)>;

  Skeleton skeleton{};
  int group_size = 0;
  int rank = 0;
  std::vector<DType> dtypes;     // of the stored operands: the output's, then the inputs'
  int counters = 0;              // map
  std::vector<DType> constants;  // map, matmul
  std::vector<StepKey> steps;    // map, matmul
  Op reduction{};                // reduce
  Tile tile;                     // matmul

  bool copies_bits() const {
    return skeleton == Skeleton::pick || (skeleton == Skeleton::map && steps.empty());
  }
  auto operator<=>(const Variant&) const = default;
};

// Constants that the launch and the source must agree on.
constexpr int own_parameter_count = 2;
constexpr int map_items_per_thread = 4;

}  // namespace gpud::core::kernels
