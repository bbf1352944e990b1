#include "server/graph/term.hpp"

#include "server/graph/worksheet.hpp"

namespace gpud::core::server {
namespace {

using Values = Term::Values;

int64_t sum_of(const Values& of) {
  int64_t sum = 0;
  if (!__builtin_add_overflow(of[0], of[1], &sum)) return sum;
  return of[0] < 0 ? INT64_MIN : INT64_MAX;
}

int64_t difference_of(const Values& of) {
  int64_t difference = 0;
  if (!__builtin_sub_overflow(of[0], of[1], &difference)) return difference;
  return of[0] < 0 ? INT64_MIN : INT64_MAX;
}

int64_t product_of(const Values& of) {
  int64_t product = 0;
  if (!__builtin_mul_overflow(of[0], of[1], &product)) return product;
  return (of[0] < 0) != (of[1] < 0) ? INT64_MIN : INT64_MAX;
}

int64_t quotient_of(const Values& of) {
  if (of[1] == -1) return difference_of({0, of[0]});
  return of[1] == 0 ? 0 : of[0] / of[1];
}

int64_t remainder_of(const Values& of) {
  return of[1] == 0 || of[1] == -1 ? 0 : of[0] % of[1];
}

bool is(Term term, Term other) {
  return term.identity() == other.identity();
}

/// For a function whose operands may change places, so that either order finds one line.
Term in_any_order(Term::Function function, Term a, Term b) {
  return a.identity() < b.identity() ? Term::of(function, a, b) : Term::of(function, b, a);
}

}  // namespace

Term Term::exactly(int64_t bits) {
  if (bits >= -largest && bits <= largest) return bits;
  const auto joined = [](const Values& halves) {
    return static_cast<int64_t>(static_cast<uint64_t>(halves[0]) << 32U) | halves[1];
  };
  return Worksheet::current().note(joined, {bits >> 32, bits & UINT32_MAX});
}

Term Term::of(Function function, Term a, Term b, Term c, Term d) {
  std::array operands{a, b, c, d};
  bool are_constant = true;
  for (Term& operand : operands) {
    operand.word_ = operand.identity();
    are_constant = are_constant && operand.is_constant();
  }
  if (!are_constant) return Worksheet::current().note(function, operands);
  return exactly(
      function({operands[0].word_, operands[1].word_, operands[2].word_, operands[3].word_}));
}

int64_t Term::present_value() const {
  return is_constant() ? word_ : Worksheet::current().present_value(*this);
}

int64_t Term::pinned() const {
  return is_constant() ? word_ : Worksheet::current().pin(*this);
}

Term Term::known_equal() const {
  return Worksheet::current().known_equal(*this);
}

bool Term::are_equal(Term a, Term b) {
  if (is(a, b)) return true;
  const auto equal = [](const Values& of) -> int64_t { return of[0] == of[1] ? 1 : 0; };
  if (in_any_order(equal, a, b).pinned() == 0) return false;
  Worksheet::current().learn_equal(a, b);
  return true;
}

Term operator+(Term a, Term b) {
  if (is(a, 0)) return b;
  return is(b, 0) ? a : in_any_order(sum_of, a, b);
}

Term operator-(Term a, Term b) {
  if (is(b, 0)) return a;
  return is(a, b) ? Term() : Term::of(difference_of, a, b);
}

Term operator*(Term a, Term b) {
  if (is(a, 0) || is(b, 1)) return a;
  return is(b, 0) || is(a, 1) ? b : in_any_order(product_of, a, b);
}

Term operator/(Term a, Term b) {
  return is(a, 0) || is(b, 1) ? a : Term::of(quotient_of, a, b);
}

Term operator%(Term a, Term b) {
  return is(a, 0) || is(b, 1) || is(a, b) ? Term() : Term::of(remainder_of, a, b);
}

Term min(Term a, Term b) {
  return is(a, b) ? a : in_any_order([](const Values& of) { return std::min(of[0], of[1]); }, a, b);
}

Term max(Term a, Term b) {
  return is(a, b) ? a : in_any_order([](const Values& of) { return std::max(of[0], of[1]); }, a, b);
}

Term less(Term a, Term b) {
  if (is(a, b)) return 0;
  return Term::of([](const Values& of) -> int64_t { return of[0] < of[1] ? 1 : 0; }, a, b);
}

// Comparing, it can give the plain product, which is the term that other code makes of these two.
Term bounded_product(Term a, Term b) {
  const Term product = a * b;
  return product < size_limit && product > -size_limit ? product : Term(size_limit);
}

bool are_identical(const Layout& a, const Layout& b) {
  return a.dtype == b.dtype && is(a.offset, b.offset) && std::ranges::equal(a.shape, b.shape, is) &&
         std::ranges::equal(a.strides, b.strides, is);
}

void add_identity(const Layout& layout, Words& words) {
  words.push_back(static_cast<int64_t>(layout.rank() << 16U | static_cast<size_t>(layout.dtype)));
  words.push_back(layout.offset.identity());
  for (const Term extent : layout.shape) words.push_back(extent.identity());
  for (const Term stride : layout.strides) words.push_back(stride.identity());
}

View present_view(const Layout& layout) {
  View view{layout.dtype, static_cast<uint64_t>(layout.offset.present_value()), {}, {}};
  for (const Term extent : layout.shape) view.shape.push_back(extent.present_value());
  for (const Term stride : layout.strides) view.strides.push_back(stride.present_value());
  return view;
}

}  // namespace gpud::core::server
