#pragma once

#include <array>
#include <concepts>
#include <utility>

#include "protocol/tensor/view.hpp"
#include "server/graph/words.hpp"

namespace gpud::core::server {

/// An integer of a graph: a constant, or something worked out from the numbers in its arguments.
///
/// Arithmetic on terms is noted in the graph's Worksheet, and so is the answer to each comparison.
/// Code that plans with terms is therefore ordinary code, and its plan is right for all numbers
/// that give the same answers. Results stop at the ends of int64_t, and dividing by 0 gives 0.
class Term {
 public:
  using Values = std::array<int64_t, 4>;
  /// Depends on nothing else. It may throw an Error, and then the numbers suit no plan.
  using Function = int64_t (*)(const Values&);

  constexpr Term() = default;

  /// A constant, made no larger than 2^62, which no size reaches.
  template <std::integral Integer>
  constexpr Term(Integer value)  // NOLINT(google-explicit-constructor)
      : word_(std::cmp_greater(+value, largest) ? largest
                                                : std::max(static_cast<int64_t>(value), -largest)) {
  }

  /// A constant of any 64 bits.
  static Term exactly(int64_t bits);

  static Term of(Function function, Term a, Term b = 0, Term c = 0, Term d = 0);

  /// What it is for the present arguments. Nothing that must be right may depend on this.
  int64_t present_value() const;

  /// The same, and the plan then holds only while it has that value.
  int64_t pinned() const;

  /// Equal for terms that are known to be equal whatever the arguments. Asking notes nothing.
  int64_t identity() const { return is_constant() ? word_ : known_equal().word_; }

  friend Term operator+(Term a, Term b);
  friend Term operator-(Term a, Term b);
  friend Term operator*(Term a, Term b);
  friend Term operator/(Term a, Term b);
  friend Term operator%(Term a, Term b);
  friend Term operator-(Term a) { return Term() - a; }
  Term& operator+=(Term other) { return *this = *this + other; }
  Term& operator-=(Term other) { return *this = *this - other; }
  Term& operator*=(Term other) { return *this = *this * other; }

  friend bool operator==(Term a, Term b) {
    return a.word_ == b.word_ || (!(a.is_constant() && b.is_constant()) && are_equal(a, b));
  }
  friend bool operator<(Term a, Term b) {
    return a.is_constant() && b.is_constant() ? a.word_ < b.word_ : less(a, b).pinned() != 0;
  }
  friend bool operator>(Term a, Term b) { return b < a; }
  friend bool operator<=(Term a, Term b) { return !(b < a); }
  friend bool operator>=(Term a, Term b) { return !(a < b); }
  friend Term abs(Term a) { return a < 0 ? -a : a; }

  // These are arithmetic, and the plan relies on no answer. std::min and std::max do compare.
  friend Term min(Term a, Term b);
  friend Term max(Term a, Term b);
  /// 1 or 0.
  friend Term less(Term a, Term b);

  friend Term bounded_product(Term a, Term b);
  friend Term divide_up(Term value, Term step) { return (value + (step - 1)) / step; }
  friend Term round_up(Term value, Term step) { return divide_up(value, step) * step; }

  friend std::ostream& operator<<(std::ostream& out, Term term) {
    return out << term.present_value();
  }

 private:
  friend class Worksheet;

  static constexpr int64_t largest = int64_t{1} << 62;

  static Term at_line(size_t line) {
    Term term;
    term.word_ = largest + 1 + static_cast<int64_t>(line);
    return term;
  }

  static bool are_equal(Term a, Term b);

  bool is_constant() const { return word_ <= largest; }
  size_t line() const { return word_ - largest - 1; }
  Term known_equal() const;

  int64_t word_ = 0;  // a constant, or past `largest`, a line of the worksheet
};

using Extents = BasicDims<Term>;
using Layout = BasicView<Term>;

/// Whether the two are known to be equal whatever the arguments. Asking notes nothing.
bool are_identical(const Layout& a, const Layout& b);

/// Appends words that are equal for identical layouts, and only for those.
void add_identity(const Layout& layout, Words& words);

inline Layout layout_of(const View& view) {
  return {view.dtype, view.offset, Extents(view.shape), Extents(view.strides)};
}

View present_view(const Layout& layout);

}  // namespace gpud::core::server
