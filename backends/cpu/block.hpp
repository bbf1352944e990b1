#pragma once

// Vectorised loops over short runs of values. Formulas are evaluated a block at a time, so the
// cost of choosing a loop is shared by hundreds of elements and intermediates stay in cache.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "protocol/ops/ops.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core::cpu {

constexpr int64_t block_length = 512;

/// Up to block_length values, in their dtype's arithmetic type.
union alignas(64) Block {
  float floats[block_length];
  double doubles[block_length];
  int ints[block_length];
  int64_t int64s[block_length];
  uint32_t uints[block_length];
  uint64_t uint64s[block_length];

  // Blocks exactly a page apart would all start in one set of the cache.
  std::byte padded[sizeof int64s + 64];
};

template <class Value, class SomeBlock>
auto* values_in(SomeBlock& block) {
  if constexpr (std::is_same_v<Value, float>) return block.floats;
  if constexpr (std::is_same_v<Value, double>) return block.doubles;
  if constexpr (std::is_same_v<Value, int>) return block.ints;
  if constexpr (std::is_same_v<Value, int64_t>) return block.int64s;
  if constexpr (std::is_same_v<Value, uint32_t>) return block.uints;
  if constexpr (std::is_same_v<Value, uint64_t>) return block.uint64s;
}

/// Whether a dtype is its own arithmetic type.
inline bool is_computed_in(DType dtype) {
  return size_of(dtype) >= size_of(DType::f32);
}

/// Evenly spaced elements in memory.
struct Run {
  DType dtype;
  std::byte* first;
  int64_t stride;  // in elements
};

/// Calls body(i, byte offset of element i), in a loop that vectorises when the stride is 1.
template <class Bits, class Body>
[[gnu::always_inline]] inline void for_run(int64_t stride, int64_t count, Body body) {
  constexpr auto size = static_cast<int64_t>(sizeof(Bits));
  if (stride == 1) {
    for (int64_t i = 0; i < count; ++i) body(i, i * size);
  } else {
    for (int64_t i = 0; i < count; ++i) body(i, i * stride * size);
  }
}

/// The same for loads, where a repeated element and every other one vectorise too.
template <class Bits, class Body>
[[gnu::always_inline]] inline void for_loads(int64_t stride, int64_t count, Body body) {
  if (stride == 0) {
    for (int64_t i = 0; i < count; ++i) body(i, 0);
  } else if (stride == 2) {
    for (int64_t i = 0; i < count; ++i) body(i, i * 2 * int64_t{sizeof(Bits)});
  } else {
    for_run<Bits>(stride, count, body);
  }
}

// The values start at `place` of the block.
void load(const Run& from, Block& to, int64_t count, int64_t place = 0);
void store(const void* from, const Run& to, int64_t count, int64_t place = 0);

void copy_bits(const Run& from, const Run& to, int64_t count);

/// Makes a run of `length` copies of each of the first `count` values.
void repeat_each(DType dtype, Block& values, int64_t count, int64_t length);

void fill(DType dtype, float value, Block& to, int64_t count);
void count_from(int64_t first, int64_t step, int* to, int64_t count);

/// Works on `count` values of blocks. `to` may be one of the operands.
using Loop = void (*)(const void* a, const void* b, const void* c, void* to, int64_t count);

/// An element-wise op, in the arithmetic type of `dtype`. It does not round to a narrower dtype.
Loop loop_of(Op op, DType dtype);

/// Converts `a`. From a dtype to itself, that rounds.
Loop conversion(DType from, DType to);

inline void convert(DType from_dtype, const Block& from, DType to_dtype, Block& to, int64_t count) {
  conversion(from_dtype, to_dtype)(&from, nullptr, nullptr, &to, count);
}

/// Combines the first `count` values pairwise, and leaves the result in the first. `dtype` is an
/// accumulator's.
void fold(Loop combine, DType dtype, Block& values, int64_t count);

}  // namespace gpud::core::cpu
