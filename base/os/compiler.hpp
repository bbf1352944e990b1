#pragma once

// What GCC and Clang spell in one way, and MSVC in another.

#include <cstdint>

// GPUD_COLD keeps a function that seldom runs out of its callers' code.
#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#include <safeint.h>
#define GPUD_RETURN_ADDRESS() _ReturnAddress()
#define GPUD_COLD __declspec(noinline)
#else
#define GPUD_RETURN_ADDRESS() __builtin_return_address(0)
#define GPUD_COLD __attribute__((cold, noinline))
#endif

/// Marks a function that a plugin's host looks up by name.
#ifdef _WIN32
#define GPUD_ENTRY_POINT extern "C" __declspec(dllexport)
#else
#define GPUD_ENTRY_POINT extern "C" __attribute__((visibility("default")))
#endif

namespace gpud::core {

// The first two set `result` unless they are true. The last is for bits that are not all 0.
#if defined(_MSC_VER) && !defined(__clang__)

inline bool product_overflows(int64_t a, int64_t b, int64_t& result) {
  return !msl::utilities::SafeMultiply(a, b, result);
}

inline bool difference_overflows(int64_t a, int64_t b, int64_t& result) {
  return !msl::utilities::SafeSubtract(a, b, result);
}

inline int lowest_set_bit(uint32_t bits) {
  unsigned long position = 0;
  _BitScanForward(&position, bits);
  return static_cast<int>(position);
}

#else

inline bool product_overflows(int64_t a, int64_t b, int64_t& result) {
  return __builtin_mul_overflow(a, b, &result);
}

inline bool difference_overflows(int64_t a, int64_t b, int64_t& result) {
  return __builtin_sub_overflow(a, b, &result);
}

inline int lowest_set_bit(uint32_t bits) {
  return __builtin_ctz(bits);
}

#endif

}  // namespace gpud::core
