#include "backends/cpu/block.hpp"

#include <algorithm>
#include <type_traits>

#include "backends/cpu/expressions.hpp"
#include "backends/cpu/vectorised.hpp"

namespace gpud::core::cpu {
namespace {

template <class S>
WIDELY_VECTORISED void load_loop(const std::byte* from, int64_t stride,
                                 typename S::Value* __restrict to, int64_t count) {
  for_loads<typename S::Bits>(stride, count,
                              [=](int64_t i, int64_t at) { to[i] = S::load(from + at); });
}

template <class S>
VECTORISED void store_loop(const typename S::Value* from, std::byte* to, int64_t stride,
                           int64_t count) {
  for_run<typename S::Bits>(stride, count,
                            [=](int64_t i, int64_t at) { S::store(to + at, from[i]); });
}

template <class To, class From>
VECTORISED void convert_loop(const void* a, const void* /*b*/, const void* /*c*/, void* to,
                             int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<typename To::Value*>(to)[i] = To::from(static_cast<const From*>(a)[i]);
}

template <Op op, class T>
WIDELY_VECTORISED void op_loop(const void* a, const void* b, const void* c, void* to,
                               int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<T*>(to)[i] = dialect::Expression<op>::of(
        static_cast<const T*>(a)[i], static_cast<const T*>(b)[i], static_cast<const T*>(c)[i]);
  }
}

// From the end, where it overwrites no value that it still needs. A run's last piece overlaps the
// one before, since a loop for any length would spend most of a short run on its end.
template <class Word>
WIDELY_VECTORISED void repeat_loop(Word* values, int64_t count, int64_t length) {
  constexpr int64_t piece = 16;
  while (count-- > 0) {
    const Word value = values[count];
    Word* run = values + count * length;
    if (length < piece) {
      std::fill_n(run, length, value);
      continue;
    }
    for (int64_t next = 0; next < length; next += piece)
      std::fill_n(run + std::min(next, length - piece), piece, value);
  }
}

template <class T>
Loop loop_for(Op op) {
  switch (op) {
#define GPUD_ELEMENTWISE(number, name, arity, rule, expression)                       \
  case Op::name:                                                                      \
    if constexpr (std::is_floating_point_v<T> ? !takes_no_floats(TypeRule::rule)      \
                                              : !takes_only_floats(TypeRule::rule)) { \
      return op_loop<Op::name, T>;                                                    \
    }                                                                                 \
    break;
#include "protocol/ops/ops.def"
    default:
      break;
  }
  fail(ErrorKind::internal, info(op).name, " has no loop for this type");
}

}  // namespace

void load(const Run& from, Block& to, int64_t count, int64_t place) {
  visit_dtype(from.dtype, [&]<class S>(S) {
    load_loop<S>(from.first, from.stride, values_in<typename S::Value>(to) + place, count);
  });
}

void store(const void* from, const Run& to, int64_t count, int64_t place) {
  visit_dtype(to.dtype, [&]<class S>(S) {
    store_loop<S>(static_cast<const typename S::Value*>(from) + place, to.first, to.stride, count);
  });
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

void repeat_each(DType dtype, Block& values, int64_t count, int64_t length) {
  visit_dtype(
      dtype, [&]<class S>(S) { repeat_loop(values_in<typename S::Value>(values), count, length); });
}

void fill(DType dtype, float value, Block& to, int64_t count) {
  visit_dtype(dtype, [&]<class S>(S) {
    std::fill_n(values_in<typename S::Value>(to), count, S::from(value));
  });
}

WIDELY_VECTORISED void count_from(int64_t first, int64_t step, int* to, int64_t count) {
  auto value = static_cast<uint32_t>(first);
  for (int64_t i = 0; i < count; ++i, value += static_cast<uint32_t>(step))
    to[i] = static_cast<int>(value);
}

Loop loop_of(Op op, DType dtype) {
  return visit_dtype(dtype, [op]<class S>(S) { return loop_for<typename S::Value>(op); });
}

Loop conversion(DType from, DType to) {
  return visit_dtype(from, [to]<class From>(From) {
    return visit_dtype(to,
                       []<class To>(To) -> Loop { return convert_loop<To, typename From::Value>; });
  });
}

void fold(Loop combine, DType dtype, Block& values, int64_t count) {
  const int64_t size = size_of(dtype);
  for (int64_t left = count; left > 1; left -= left / 2)
    combine(&values, values.padded + (left - left / 2) * size, &values, &values, left / 2);
}

}  // namespace gpud::core::cpu
