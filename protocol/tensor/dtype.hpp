#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>

#include "base/enum_set.hpp"

/// One row for each dtype that is not quantized: enumerator, name, category, the type that holds
/// its bits, and the type that its arithmetic is done in.
#define GPUD_DTYPES(ROW) GPUD_FIRST_DTYPES(ROW) GPUD_LAST_DTYPES(ROW)

/// On the wire, the quantized dtypes lie between these two.
#define GPUD_FIRST_DTYPES(ROW)               \
  ROW(f32, f32, floating, uint32_t, float)   \
  ROW(f16, f16, floating, uint16_t, float)   \
  ROW(bf16, bf16, floating, uint16_t, float) \
  ROW(f64, f64, floating, uint64_t, double)  \
  ROW(i32, i32, integer, uint32_t, int)      \
  ROW(i64, i64, integer, uint64_t, int64_t)  \
  ROW(i8, i8, integer, uint8_t, int)         \
  ROW(u8, u8, integer, uint8_t, int)         \
  ROW(boolean, bool, boolean, uint8_t, int)

#define GPUD_LAST_DTYPES(ROW)            \
  ROW(i16, i16, integer, uint16_t, int)  \
  ROW(u16, u16, integer, uint16_t, int)  \
  ROW(u32, u32, integer, uint32_t, uint) \
  ROW(u64, u64, integer, uint64_t, uint64_t)

/// Their name, values in a block, bytes in a block. An
/// element of such a tensor is a whole block, so views need know nothing of them.
#define GPUD_QUANTIZED_DTYPES(ROW) \
  GPUD_PLAIN_BLOCK_DTYPES(ROW)     \
  ROW(q2_k, 256, 84)               \
  ROW(q3_k, 256, 110)              \
  ROW(tq1_0, 256, 54)              \
  ROW(tq2_0, 256, 66)              \
  ROW(iq1_s, 256, 50)              \
  ROW(iq1_m, 256, 56)              \
  ROW(iq2_xxs, 256, 66)            \
  ROW(iq2_xs, 256, 74)             \
  ROW(iq2_s, 256, 82)              \
  ROW(iq3_xxs, 256, 98)            \
  ROW(iq3_s, 256, 110)             \
  ROW(iq4_nl, 32, 18)              \
  ROW(iq4_xs, 256, 136)            \
  ROW(mxfp4, 32, 17)               \
  ROW(nvfp4, 64, 36)               \
  ROW(q1_0, 128, 18)               \
  ROW(q2_0, 64, 18)

/// Those of blocks.inc, whose codes are just some bits of the block.
#define GPUD_PLAIN_BLOCK_DTYPES(ROW) \
  ROW(q4_0, 32, 18)                  \
  ROW(q5_0, 32, 22)                  \
  ROW(q5_1, 32, 24)                  \
  ROW(q8_0, 32, 34)                  \
  ROW(q4_k, 256, 144)                \
  ROW(q5_k, 256, 176)                \
  ROW(q6_k, 256, 210)                \
  ROW(q4_1, 32, 20)

namespace gpud::core {

enum class DType : uint16_t {
#define GPUD_ROW(id, ...) id,
  GPUD_FIRST_DTYPES(GPUD_ROW) GPUD_QUANTIZED_DTYPES(GPUD_ROW) GPUD_LAST_DTYPES(GPUD_ROW)
#undef GPUD_ROW
};

/// In promotion order.
enum class Category : uint8_t { boolean, integer, floating, quantized };

struct DTypeInfo {
  std::string_view name;
  Category category;
  int64_t block_length;         // values in an element
  int64_t block_size;           // bytes in an element
  std::string_view value_type;  // in the kernel dialect
};

#define GPUD_PLAIN(id, name, category, Bits, Value) \
  DTypeInfo{#name, Category::category, 1, sizeof(Bits), #Value},
#define GPUD_BLOCKS(name, length, size) \
  DTypeInfo{#name, Category::quantized, length, size, "float"},
inline constexpr std::array dtype_table{
    GPUD_FIRST_DTYPES(GPUD_PLAIN) GPUD_QUANTIZED_DTYPES(GPUD_BLOCKS) GPUD_LAST_DTYPES(GPUD_PLAIN)};
#undef GPUD_PLAIN
#undef GPUD_BLOCKS

[[noreturn]] void refuse_dtype(int64_t number);

/// This and info() throw for a number that is no dtype.
inline DType dtype_from_number(int64_t number) {
  if (static_cast<uint64_t>(number) >= dtype_table.size()) refuse_dtype(number);
  return static_cast<DType>(number);
}

inline const DTypeInfo& info(DType dtype) {
  return dtype_table[static_cast<size_t>(dtype_from_number(static_cast<int64_t>(dtype)))];
}

std::optional<DType> find_dtype(std::string_view name);
std::ostream& operator<<(std::ostream& out, DType dtype);

inline int64_t size_of(DType dtype) {
  return info(dtype).block_size;
}

inline bool is_quantized(DType dtype) {
  return info(dtype).category == Category::quantized;
}

constexpr bool is_unsigned(DType dtype) {
  return dtype == DType::u8 || dtype == DType::u16 || dtype == DType::u32 || dtype == DType::u64;
}

/// Of 1, 2, 4 or 8 bytes.
DType signed_of_size(int64_t size);

constexpr bool has_plain_blocks(DType dtype) {
  return dtype >= DType::q4_0 && dtype <= DType::q4_1;
}

/// The bytes that kernels address an operand by.
inline int64_t unit_of(DType dtype) {
  return is_quantized(dtype) ? 2 - size_of(dtype) % 2 : size_of(dtype);
}

/// A view's offset is a multiple of this.
inline int64_t alignment_of(DType dtype) {
  const int64_t size = size_of(dtype);
  return !is_quantized(dtype) ? size : size % 16 == 0 ? 16 : size % 4 == 0 ? 4 : unit_of(dtype);
}

/// The type of a result computed from `a` and `b`: the Array API's within a category, and the
/// higher category's type across them. A signed integer with u64 gives f64, as in NumPy.
DType promote(DType a, DType b);

/// The type that sums of `dtype` are kept in.
DType accumulator_of(DType dtype);

using DTypeSet = EnumSet<DType>;

template <>
DTypeSet DTypeSet::all();

}  // namespace gpud::core
