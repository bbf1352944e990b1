#pragma once

#include "protocol/tensor/number.hpp"
#include "server/graph/term.hpp"

namespace gpud::core::server {

/// A Number as the 64 bits that hold it. With its category, they give it back.
int64_t word_of(const Number& number);

/// A scalar of a graph: a Number whose value may change from one run to the next.
struct Literal {
  static Literal of(const Number& number) {
    return {category_of(number), Term::exactly(word_of(number))};
  }

  static Literal integer(Term value) { return {Category::integer, value}; }

  Number present_value() const;

  /// Converted as by astype, and stored.
  Term bits_as(DType dtype) const;

  /// The plan then holds only for values that `dtype` can hold, if it can hold this one.
  void keep_fitting(DType dtype) const;

  Category category;
  Term word;
};

/// The length of an arange of `dtype`, for scalars that suit one.
Term length_of_range(const Literal& start, const Literal& stop, const Literal& step, DType dtype);

}  // namespace gpud::core::server
