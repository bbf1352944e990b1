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
  /// Whether keys tell these values from all others, as they do not for -0 or NaN.
  bool (*are_distinct)(Run from, int64_t count);
  /// Gives such values back.
  void (*read)(const Key* keys, Order order, Block& to, int64_t count);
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

template <class S, class Key>
VECTORISED bool have_distinct_keys(Run from, int64_t count) {
  constexpr Key negative_zero = Key{1} << (std::numeric_limits<Key>::digits - 1);
  Key others = 0;
  if constexpr (std::is_floating_point_v<typename S::Value>) {
    for_run<typename S::Bits>(from.stride, count, [&](int64_t /*i*/, int64_t at) {
      const auto value = S::load(from.first + at);
      others |= Key{std::isnan(value)} | Key{dialect::same_bits<Key>(value) == negative_zero};
    });
  }
  return others == 0;
}

template <class Value, class Key>
VECTORISED void read_keys(const Key* keys, Order order, Block& to, int64_t count) {
  constexpr int sign_place = std::numeric_limits<Key>::digits - 1;
  constexpr Key sign = std::is_unsigned_v<Value> ? 0 : Key{1} << sign_place;
  const Key flip = order == Order::descending ? std::numeric_limits<Key>::max() : 0;
  for (int64_t i = 0; i < count; ++i) {
    const Key key = keys[i] ^ flip;
    values_in<Value>(to)[i] = dialect::same_bits<Value>(
        key ^ (std::is_integral_v<Value> ? sign : sign | ((key >> sign_place) - 1)));
  }
}

template <class Key>
KeyLoops<Key> key_loops_for(DType dtype) {
  return visit_dtype(dtype, []<class S>(S) -> KeyLoops<Key> {
    if constexpr (sizeof(typename S::Value) == sizeof(Key)) {
      return {write_keys<S, Key>, may_pass<S, Key>, have_distinct_keys<S, Key>,
              read_keys<typename S::Value, Key>};
    }
    return {};
  });
}

}  // namespace gpud::core::cpu
