#include "protocol/dtype.hpp"

#include <array>

#include "protocol/error.hpp"

namespace gpud::core {
namespace {

constexpr std::array table{
#define GPUD_ROW(id, name, category, Bits, Value) \
  DTypeInfo{#name, Category::category, 1, sizeof(Bits), #Value},
    GPUD_DTYPES(GPUD_ROW)
#undef GPUD_ROW
};

}  // namespace

DType dtype_from_number(int64_t number) {
  if (number < 0 || number >= static_cast<int64_t>(table.size())) {
    fail(ErrorKind::invalid, "unknown dtype ", number);
  }
  return static_cast<DType>(number);
}

const DTypeInfo& info(DType dtype) {
  return table[static_cast<size_t>(dtype_from_number(static_cast<int64_t>(dtype)))];
}

std::optional<DType> find_dtype(std::string_view name) {
  for (size_t i = 0; i < table.size(); ++i) {
    if (table[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& out, DType dtype) {
  return out << info(dtype).name;
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (info(a).category != info(b).category) return info(a).category > info(b).category ? a : b;
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  return accumulator_of(a);  // f16 with bf16, or i8 with u8: neither holds the other
}

DType accumulator_of(DType dtype) {
  if (size_of(dtype) >= 4) return dtype;
  return info(dtype).category == Category::floating ? DType::f32 : DType::i32;
}

DTypeSet DTypeSet::all() {
  return {(uint64_t{1} << table.size()) - 1};
}

}  // namespace gpud::core
