#include "protocol/tensor/number.hpp"

#include <array>

#include "protocol/tensor/scalar.hpp"

namespace gpud::core {

DType default_dtype(Category category) {
  if (category == Category::boolean) return DType::boolean;
  return category == Category::integer ? DType::i64 : DType::f32;
}

double real_of(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

uint64_t bits_of(const Number& number, DType dtype) {
  std::array<std::byte, sizeof(uint64_t)> stored{};
  visit_dtype(dtype, [&](auto scalar) {
    using S = decltype(scalar);
    S::store(stored.data(), std::visit([](auto value) { return S::from(+value); }, number));
  });
  return load_unaligned<uint64_t>(stored.data());
}

void require_fit(const Number& number, DType dtype) {
  const auto* integer = std::get_if<int64_t>(&number);
  if (!integer || info(dtype).category != Category::integer) return;
  const int64_t kept = visit_dtype(
      dtype, [&](auto scalar) { return static_cast<int64_t>(decltype(scalar)::from(*integer)); });
  if (kept != *integer || (kept < 0 && is_unsigned(dtype)))
    fail(ErrorKind::invalid, "the scalar ", *integer, " does not fit ", dtype);
}

}  // namespace gpud::core
