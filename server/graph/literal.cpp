#include "server/graph/literal.hpp"

#include <bit>

#include "base/overloaded.hpp"
#include "protocol/ops/families/arange.hpp"

namespace gpud::core::server {
namespace {

Number number_from(int64_t category, int64_t word) {
  if (category == static_cast<int64_t>(Category::boolean)) return word != 0;
  if (category == static_cast<int64_t>(Category::integer)) return word;
  return std::bit_cast<double>(word);
}

template <class Enum>
int64_t code_of(Enum value) {
  return static_cast<int64_t>(value);
}

}  // namespace

int64_t word_of(const Number& number) {
  return std::visit(Overloaded{[](bool value) -> int64_t { return value ? 1 : 0; },
                               [](auto value) { return std::bit_cast<int64_t>(value); }},
                    number);
}

Number Literal::present_value() const {
  return number_from(code_of(category), word.present_value());
}

Term Literal::bits_as(DType dtype) const {
  const auto convert = [](const Term::Values& of) {
    return static_cast<int64_t>(bits_of(number_from(of[0], of[1]), dtype_from_number(of[2])));
  };
  return Term::of(convert, code_of(category), word, code_of(dtype));
}

void Literal::keep_fitting(DType dtype) const {
  if (category != Category::integer) return;
  const auto check = [](const Term::Values& of) -> int64_t {
    require_fit(of[0], dtype_from_number(of[1]));
    return 0;
  };
  Term::of(check, word, code_of(dtype));
}

Term length_of_range(const Literal& start, const Literal& stop, const Literal& step, DType dtype) {
  const auto length = [](const Term::Values& of) {
    const auto scalar = [&](size_t i) { return number_from(of[3] >> (8 * i) & 0xff, of[i]); };
    families::Arange::require_fitting(scalar(0), scalar(1), scalar(2),
                                      dtype_from_number(of[3] >> 24));
    return families::Arange::length(scalar(0), scalar(1), scalar(2));
  };
  const int64_t types = code_of(start.category) | code_of(stop.category) << 8 |
                        code_of(step.category) << 16 | code_of(dtype) << 24;
  return Term::of(length, start.word, stop.word, step.word, types);
}

}  // namespace gpud::core::server
