#pragma once

// The dtypes as C++ types, for code that computes on the host.

#include <cmath>
#include <cstdint>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core {
namespace dialect {

using std::isnan;
using uint = uint32_t;

template <class To, class From>
To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  return load_unaligned<To>(&from);
}

#define FUNCTION inline
#define HAS_F64 1
#define HAS_I64 1
#define HAS_UNSIGNED 1
#define CAST(Type, x) static_cast<Type>(x)
#define BITS_OF_FLOAT(x) same_bits<uint32_t, float>(x)
#define FLOAT_OF_BITS(x) same_bits<float, uint32_t>(x)
#define BITS_OF_DOUBLE(x) same_bits<uint64_t, double>(x)
#define DOUBLE_OF_BITS(x) same_bits<double, uint64_t>(x)
#define BITS_OF_INT64(x) static_cast<uint64_t>(x)
#define INT64_OF_BITS(x) static_cast<int64_t>(x)
#include "protocol/tensor/scalars.inc"

template <DType>
struct Scalar;

#define GPUD_ROW(id, name, category, BitsType, ValueType)           \
  template <>                                                       \
  struct Scalar<DType::id> {                                        \
    using Bits = BitsType;                                          \
    using Value = ValueType;                                        \
    static Value load(const std::byte* at) {                        \
      return decode_##name(load_unaligned<Bits>(at));               \
    }                                                               \
    static void store(std::byte* at, Value value) {                 \
      store_unaligned(at, static_cast<Bits>(encode_##name(value))); \
    }                                                               \
    static Value from(float x) {                                    \
      return name##_from_float(x);                                  \
    }                                                               \
    static Value from(double x) {                                   \
      return name##_from_double(x);                                 \
    }                                                               \
    static Value from(int x) {                                      \
      return name##_from_int(x);                                    \
    }                                                               \
    static Value from(uint x) {                                     \
      return name##_from_uint(x);                                   \
    }                                                               \
    static Value from(uint64_t x) {                                 \
      return name##_from_uint64_t(x);                               \
    }                                                               \
    static Value from(int64_t x) {                                  \
      return name##_from_int64_t(x);                                \
    }                                                               \
  };
GPUD_DTYPES(GPUD_ROW)
#undef GPUD_ROW

}  // namespace dialect

using dialect::Scalar;

/// Calls `visitor` with an instance of Scalar<dtype>.
template <class Visitor>
auto visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
#define GPUD_ROW(id, ...) \
  case DType::id:         \
    return visitor(Scalar<DType::id>{});
    GPUD_DTYPES(GPUD_ROW)
#undef GPUD_ROW
    default:
      fail(ErrorKind::invalid, dtype, " is quantized, and only `dequantize` converts it");
  }
}

}  // namespace gpud::core
