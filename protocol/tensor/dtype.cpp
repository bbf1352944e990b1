#include "protocol/tensor/dtype.hpp"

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
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  return accumulator_of(a);  // f16 with bf16, or i8 with u8: neither holds the other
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
