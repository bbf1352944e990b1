// Element types.
#pragma once

#include <gpud/error.hpp>

#include <algorithm>
#include <vector>

namespace gpud {

enum class DType : gpud_dtype {
  f32,
  f16,
  bf16,
  f64,
  i32,
  i64,
  i8,
  u8,
  boolean,
  q4_0,
  q5_0,
  q5_1,
  q8_0,
  q4_k,
  q5_k,
  q6_k,
  q4_1,
  q2_k,
  q3_k,
  tq1_0,
  tq2_0,
  iq1_s,
  iq1_m,
  iq2_xxs,
  iq2_xs,
  iq2_s,
  iq3_xxs,
  iq3_s,
  iq4_nl,
  iq4_xs,
  mxfp4,
  nvfp4,
  q1_0,
  q2_0,

  i16,
  u16,
  u32,
  u64
};

namespace detail {

inline gpud_dtype number(DType dtype) {
  return static_cast<gpud_dtype>(dtype);
}

constexpr DType dtype_of(const float* /*type*/) {
  return DType::f32;
}
constexpr DType dtype_of(const double* /*type*/) {
  return DType::f64;
}
constexpr DType dtype_of(const int32_t* /*type*/) {
  return DType::i32;
}
constexpr DType dtype_of(const int64_t* /*type*/) {
  return DType::i64;
}
constexpr DType dtype_of(const int8_t* /*type*/) {
  return DType::i8;
}
constexpr DType dtype_of(const uint8_t* /*type*/) {
  return DType::u8;
}
constexpr DType dtype_of(const int16_t* /*type*/) {
  return DType::i16;
}
constexpr DType dtype_of(const uint16_t* /*type*/) {
  return DType::u16;
}
constexpr DType dtype_of(const uint32_t* /*type*/) {
  return DType::u32;
}
constexpr DType dtype_of(const uint64_t* /*type*/) {
  return DType::u64;
}

}  // namespace detail

inline const char* name_of(DType dtype) {
  return gpud_dtype_name(detail::number(dtype));
}

inline size_t size_of(DType dtype) {
  return gpud_dtype_size(detail::number(dtype));
}

inline std::vector<DType> all_dtypes() {
  std::vector<DType> dtypes;
  for (gpud_dtype number = 0; gpud_dtype_name(number); ++number) dtypes.push_back(DType{number});
  return dtypes;
}

inline size_t block_length_of(DType dtype) {
  return gpud_dtype_block_length(detail::number(dtype));
}

inline bool is_quantized(DType dtype) {
  return block_length_of(dtype) > 1;
}

/// Those that are not quantized.
inline std::vector<DType> plain_dtypes() {
  std::vector<DType> dtypes = all_dtypes();
  dtypes.erase(std::remove_if(dtypes.begin(), dtypes.end(), is_quantized), dtypes.end());
  return dtypes;
}

inline void convert(DType from_dtype, const void* from, DType to_dtype, void* to, size_t count) {
  detail::check(
      gpud_convert(detail::number(from_dtype), from, detail::number(to_dtype), to, count));
}

}  // namespace gpud
