#include "backends/cpu/block.hpp"

#include <algorithm>
#include <type_traits>

#include "backends/cpu/expressions.hpp"
#include "backends/cpu/vectorised.hpp"

namespace gpud::core::cpu {
namespace {

template <class Value, class SomeBlock>
auto* values(SomeBlock& block) {
  if constexpr (std::is_same_v<Value, float>) return block.floats;
  if constexpr (std::is_same_v<Value, double>) return block.doubles;
  if constexpr (std::is_same_v<Value, int>) return block.ints;
  if constexpr (std::is_same_v<Value, int64_t>) return block.int64s;
}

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

template <class S>
VECTORISED void load_loop(Run from, typename S::Value* to, int64_t count) {
  for_run<typename S::Bits>(from.stride, count,
                            [=](int64_t i, int64_t at) { to[i] = S::load(from.first + at); });
}

template <class S>
VECTORISED void store_loop(const typename S::Value* from, Run to, int64_t count) {
  for_run<typename S::Bits>(to.stride, count,
                            [=](int64_t i, int64_t at) { S::store(to.first + at, from[i]); });
}

template <class To, class From>
VECTORISED void convert_loop(const From* from, typename To::Value* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = To::from(from[i]);
}

template <Op op, class T>
VECTORISED void op_loop(const T* a, const T* b, const T* c, T* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = dialect::Expression<op>::of(a[i], b[i], c[i]);
}

template <class T>
auto loop_for(Op op) -> void (*)(const T*, const T*, const T*, T*, int64_t) {
  switch (op) {
#define GPUD_ELEMENTWISE(number, name, arity, rule, expression)                        \
  case Op::name:                                                                       \
    if constexpr (std::is_floating_point_v<T> || !takes_only_floats(TypeRule::rule)) { \
      return op_loop<Op::name, T>;                                                     \
    }                                                                                  \
    break;
#define GPUD_REDUCTION(...)
#define GPUD_OP(...)
#include "protocol/ops/ops.def"
    default:
      break;
  }
  fail(ErrorKind::internal, info(op).name, " has no loop for this type");
}

}  // namespace

void load(const Run& from, Block& to, int64_t count) {
  visit_dtype(from.dtype,
              [&]<class S>(S) { load_loop<S>(from, values<typename S::Value>(to), count); });
}

void store(const Block& from, const Run& to, int64_t count) {
  visit_dtype(to.dtype,
              [&]<class S>(S) { store_loop<S>(values<typename S::Value>(from), to, count); });
}

void copy_bits(const Run& from, const Run& to, int64_t count) {
  visit_dtype(to.dtype, [from, to, count]<class S>(S) {
    using Bits = typename S::Bits;
    const int64_t from_step = from.stride * static_cast<int64_t>(sizeof(Bits));
    if (from.stride == 1 && to.stride == 1) {
      std::memmove(to.first, from.first, count * sizeof(Bits));
      return;
    }
    for_run<Bits>(to.stride, count, [=](int64_t i, int64_t at) {
      store_unaligned(to.first + at, load_unaligned<Bits>(from.first + i * from_step));
    });
  });
}

void fill(DType dtype, float value, Block& to, int64_t count) {
  visit_dtype(dtype, [&]<class S>(S) {
    std::fill_n(values<typename S::Value>(to), count, S::from(value));
  });
}

void count_from(int64_t first, int64_t step, Block& to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to.ints[i] = static_cast<int>(first + i * step);
}

void convert(DType from_dtype, const Block& from, DType to_dtype, Block& to, int64_t count) {
  visit_dtype(from_dtype, [&]<class From>(From) {
    visit_dtype(to_dtype, [&]<class To>(To) {
      convert_loop<To>(values<typename From::Value>(from), values<typename To::Value>(to), count);
    });
  });
}

void apply(Op op, DType dtype, const Block& a, const Block& b, const Block& c, Block& to,
           int64_t count) {
  visit_dtype(dtype, [&]<class S>(S) {
    using T = typename S::Value;
    loop_for<T>(op)(values<T>(a), values<T>(b), values<T>(c), values<T>(to), count);
    if constexpr (sizeof(typename S::Bits) < sizeof(T)) {
      convert_loop<S>(values<T>(to), values<T>(to), count);
    }
  });
}

void fold(Op op, DType dtype, Block& block, int64_t count) {
  visit_dtype(dtype, [&]<class S>(S) {
    using T = typename S::Value;
    T* first = values<T>(block);
    for (int64_t left = count; left > 1; left -= left / 2) {
      loop_for<T>(op)(first, first + (left - left / 2), first, first, left / 2);
    }
  });
}

}  // namespace gpud::core::cpu
