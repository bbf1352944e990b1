#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace gpud::core {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensor bytes travel in host order");

constexpr uint64_t kibibyte = 1024;
constexpr uint64_t mebibyte = 1024 * kibibyte;
constexpr uint64_t gibibyte = 1024 * mebibyte;

struct ConstBytes {
  const std::byte* data = nullptr;
  size_t size = 0;
};

struct MutableBytes {
  std::byte* data = nullptr;
  size_t size = 0;
};

/// Reads a value from memory of any alignment.
template <class T>
T load_unaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store_unaligned(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
constexpr T divide_up(T value, T step) {
  return (value + step - 1) / step;
}

template <class T>
constexpr T round_up(T value, T step) {
  return divide_up(value, step) * step;
}

}  // namespace gpud::core
