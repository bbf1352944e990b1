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

/// The place of the first that equals `key`. With no early exit, it vectorises.
template <class Key>
VECTORISED Key first_equal(const Key* keys, Key count, Key key) {
  Key first = count;
  for (Key i = 0; i < count; ++i) first = std::min<Key>(first, i | -Key{keys[i] != key});
  return first;
}

/// Whether `is_behind` holds of all. It takes four parts of a dense run at once, since with one,
/// each vector would wait for the answer before it.
template <class S, class Key, class IsBehind>
[[gnu::always_inline]] inline bool are_all_behind(Run from, int64_t count, IsBehind is_behind) {
  constexpr int64_t size = sizeof(typename S::Bits);
  constexpr int64_t rows = 4;
  const int64_t length = from.stride == 1 ? count / rows : 0;
  Key all = 1;
  for (int64_t i = 0; i < length; ++i) {
    Key column = 1;
    for (int64_t row = 0; row < rows; ++row)
      column &= Key{is_behind(S::load(from.first + (row * length + i) * size))};
    all &= column;
  }
  for (int64_t i = rows * length; i < count; ++i)
    all &= Key{is_behind(S::load(from.first + i * from.stride * size))};
  return all != 0;
}

template <class S, class Key>
WIDELY_VECTORISED bool may_pass(Run from, Order order, const std::byte* bar, int64_t count) {
  const auto value = S::load(bar);  // a NaN on either side is never behind
  return order == Order::descending
             ? !are_all_behind<S, Key>(from, count, [value](auto x) { return x <= value; })
             : !are_all_behind<S, Key>(from, count, [value](auto x) { return x >= value; });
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
