#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gpud::core {

/// The daemon's. Numbered and explained as Counter in gpud.capnp.
enum class Counter : uint16_t {
  launches,
  compilations,
  cached_kernels,
  cached_plans,
  memory,
  device_nanoseconds,
  compile_nanoseconds,
  free_memory,
  plans_built,
  host_waits,
  recordings,
};

constexpr std::array<std::string_view, 11> counter_names{
    "launches",    "compilations",       "cached_kernels",      "cached_plans",
    "memory",      "device_nanoseconds", "compile_nanoseconds", "free_memory",
    "plans_built", "host_waits",         "recordings"};

}  // namespace gpud::core
