#pragma once

// Values as unsigned keys, which rise in the order of a Rank and are equal where the values tie.

#include <limits>

#include "backends/cpu/block.hpp"
#include "backends/cpu/vectorised.hpp"
#include "kernels/tasks/task.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {

/// Writes the keys of `count` values, and gives the least.
template <class Key>
using KeyLoop = Key (*)(Run from, Order order, Key* keys, int64_t count);

/// The key of a value that is not NaN, in ascending order.
template <class Key, class Value>
[[gnu::always_inline]] inline Key ascending_key(Value value) {
  constexpr int sign_place = std::numeric_limits<Key>::digits - 1;
  constexpr Key sign = Key{1} << sign_place;
  const auto bits = dialect::same_bits<Key>(value + Value{0});  // which turns -0 into 0
  return bits ^ (std::is_integral_v<Value> ? sign : sign | -(bits >> sign_place));
}

template <class S, class Key>
VECTORISED Key key_loop(Run from, Order order, Key* keys, int64_t count) {
  constexpr Key greatest = std::numeric_limits<Key>::max();
  const Key flip = order == Order::descending ? greatest : 0;
  const Key of_nan = order == Order::ascending ? greatest : 0;
  Key least = greatest;
  const auto add = [&](int64_t i, int64_t element) {
    const auto value = S::load(from.first + element * int64_t{sizeof(typename S::Bits)});
    const Key key = std::isnan(value) ? of_nan : ascending_key<Key>(value) ^ flip;
    keys[i] = key;
    least = std::min(least, key);
  };
  if (from.stride == 1) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) add(i, i);
  } else {
    for (int64_t i = 0; i < count; ++i) add(i, i * from.stride);
  }
  return least;
}

/// A Key is as wide as the dtype's arithmetic type.
template <class Key>
KeyLoop<Key> key_loop_for(DType dtype) {
  return visit_dtype(dtype, []<class S>(S) -> KeyLoop<Key> {
    if constexpr (sizeof(typename S::Value) == sizeof(Key)) return key_loop<S, Key>;
    return nullptr;
  });
}

}  // namespace gpud::core::cpu
