#pragma once

#include <cstdint>
#include <variant>

#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

/// A scalar with no dtype, like a Python number. The alternatives are in the order of Category.
using Number = std::variant<bool, int64_t, double>;

inline Category category_of(const Number& number) {
  return static_cast<Category>(number.index());
}

/// The dtype that a number of this kind has when nothing else decides.
DType default_dtype(Category category);

double real_of(const Number& number);

/// Converted as by astype, and stored.
uint64_t bits_of(const Number& number, DType dtype);

/// Throws for an integer that an integer dtype cannot hold.
void require_fit(const Number& number, DType dtype);

}  // namespace gpud::core
