#include "protocol/tensor/dtype.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace gpud::core {

void refuse_dtype(int64_t number) {
  fail(ErrorKind::invalid, "unknown dtype ", number);
}

std::optional<DType> find_dtype(std::string_view name) {
  for (size_t i = 0; i < dtype_table.size(); ++i) {
    if (dtype_table[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& out, DType dtype) {
  return out << info(dtype).name;
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (info(a).category != info(b).category) return info(a).category > info(b).category ? a : b;
  if (is_unsigned(a) != is_unsigned(b)) {
    const int64_t size = std::max(size_of(a) << is_unsigned(a), size_of(b) << is_unsigned(b));
    return size > size_of(DType::i64) ? DType::f64 : signed_of_size(size);
  }
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  return DType::f32;  // neither f16 nor bf16 holds the other
}

DType signed_of_size(int64_t size) {
  return size == 1 ? DType::i8 : size == 2 ? DType::i16 : size == 4 ? DType::i32 : DType::i64;
}

DType accumulator_of(DType dtype) {
  if (size_of(dtype) >= 4) return dtype;
  return info(dtype).category == Category::floating ? DType::f32 : DType::i32;
}

template <>
DTypeSet DTypeSet::all() {
  return {(uint64_t{1} << dtype_table.size()) - 1};
}

}  // namespace gpud::core
