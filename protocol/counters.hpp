#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gpud::core {

/// Numbered and explained as Counter in gpud.capnp.
enum class Counter : uint16_t { launches, compilations, cached_kernels, cached_plans, memory };

constexpr std::array<std::string_view, 5> counter_names{"launches", "compilations",
                                                        "cached_kernels", "cached_plans", "memory"};

}  // namespace gpud::core
