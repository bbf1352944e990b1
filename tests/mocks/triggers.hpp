#pragma once

#include <cstdint>

/// The mock device misbehaves when it is given a task of one of these element counts.
namespace gpud::test::trigger {

constexpr int64_t device_lost = 101;
constexpr int64_t launch_lacks_memory = 102;
constexpr int64_t hang = 103;
constexpr int64_t crash = 104;
constexpr int64_t slow = 105;  // takes three seconds

}  // namespace gpud::test::trigger
