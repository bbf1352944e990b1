#pragma once

// Values as unsigned keys, which rise in the order of a Rank and are equal where the values tie.

#include <limits>

#include "backends/cpu/block.hpp"
#include "backends/cpu/vectorised.hpp"
#include "kernels/tasks/task.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {

/// For one dtype. A Key is as wide as its arithmetic type.
template <class Key>
struct KeyLoops {
  /// Writes the keys of `count` values, and gives the least.
  Key (*write)(Run from, Order order, Key* keys, int64_t count);
  /// False only if no value is ahead of the one at `bar`. It is much quicker than their keys are.
  bool (*may_pass)(Run from, Order order, const std::byte* bar, int64_t count);
};

/// The key of a value that is not NaN, in ascending order.
template <class Key, class Value>
[[gnu::always_inline]] inline Key ascending_key(Value value) {
  constexpr int sign_place = std::numeric_limits<Key>::digits - 1;
  constexpr Key sign = Key{1} << sign_place;
  const auto bits = dialect::same_bits<Key>(value + Value{0});  // which turns -0 into 0
  if constexpr (std::is_unsigned_v<Value>) return bits;
  return bits ^ (std::is_integral_v<Value> ? sign : sign | -(bits >> sign_place));
}

template <class S, class Key>
VECTORISED Key write_keys(Run from, Order order, Key* keys, int64_t count) {
  constexpr Key greatest = std::numeric_limits<Key>::max();
  const Key flip = order == Order::descending ? greatest : 0;
  const Key of_nan = order == Order::ascending ? greatest : 0;
  Key least = greatest;
  for_run<typename S::Bits>(from.stride, count, [&](int64_t i, int64_t at) {
    const auto value = S::load(from.first + at);
    const Key key = std::isnan(value) ? of_nan : ascending_key<Key>(value) ^ flip;
    keys[i] = key;
    least = std::min(least, key);
  });
  return least;
}

template <class S, class Key>
VECTORISED bool may_pass(Run from, Order order, const std::byte* bar, int64_t count) {
  const auto value = S::load(bar);
  Key behind = 0;  // which a NaN on either side never is
  if (order == Order::descending) {
    for_run<typename S::Bits>(from.stride, count, [&](int64_t /*i*/, int64_t at) {
      behind += Key{S::load(from.first + at) <= value};
    });
  } else {
    for_run<typename S::Bits>(from.stride, count, [&](int64_t /*i*/, int64_t at) {
      behind += Key{S::load(from.first + at) >= value};
    });
  }
  return behind < static_cast<Key>(count);
}

template <class Key>
KeyLoops<Key> key_loops_for(DType dtype) {
  return visit_dtype(dtype, []<class S>(S) -> KeyLoops<Key> {
    if constexpr (sizeof(typename S::Value) == sizeof(Key))
      return {write_keys<S, Key>, may_pass<S, Key>};
    return {};
  });
}

}  // namespace gpud::core::cpu
