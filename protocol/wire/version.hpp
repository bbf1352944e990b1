#pragma once

#include <cstdint>

namespace gpud::core {

constexpr uint16_t protocol_version = 2;

}  // namespace gpud::core
