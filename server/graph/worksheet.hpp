#pragma once

#include <map>
#include <span>
#include <vector>

#include "server/graph/term.hpp"

namespace gpud::core::server {

/// The arithmetic that planning did with the numbers in a graph's arguments, and the answers that
/// it relied on. Working through it with other numbers takes nanoseconds a line, and tells whether
/// the plan is right for them too.
class Worksheet {
 public:
  /// While it lives, this thread's terms belong to the worksheet, and are for these numbers.
  class Writing {
   public:
    Writing(Worksheet& sheet, std::span<const int64_t> numbers);
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;
    ~Writing();

   private:
    Worksheet* outer_;
  };

  /// Each line's value for one list of numbers.
  class Answers {
   public:
    int64_t of(Term term) const { return term.is_constant() ? term.word_ : values_[term.line()]; }
    View of(const Layout& layout) const;

   private:
    friend class Worksheet;
    std::vector<int64_t> values_;
  };

  static Worksheet& current();

  /// The term for the next of the numbers.
  Term read();

  /// The same, but equal numbers of one `group` get one term, and so must stay equal. A batch
  /// spells out every view, and only this tells which extents belong together. In group 0, 0 and 1
  /// are constants.
  Term read_alike(uint64_t group);

  /// Makes constants of the terms whose operands were pinned after they were made. They are then
  /// identical to the terms that the same code makes now.
  void fold_constants();

  /// For each line, whether other numbers could change it.
  std::vector<bool> find_varying() const;
  static bool varies(Term term, const std::vector<bool>& varying);

  /// False if any answer is not the one that the plan relied on.
  bool work_through(std::span<const int64_t> numbers, Answers& answers) const;

  size_t length() const { return lines_.size(); }

  // For Term.
  Term note(Term::Function function, const std::array<Term, 4>& operands);
  int64_t present_value(Term term) const { return planned_.of(term); }
  int64_t pin(Term term);
  Term known_equal(Term term) const;
  void learn_equal(Term a, Term b);

 private:
  struct Line {
    Term::Function function;  // null reads the number whose position is the first operand
    std::array<Term, 4> operands;
    Term known_equal;  // an earlier line, a constant, or itself
    bool is_pinned;
  };

  Term add(Term::Function function, const std::array<Term, 4>& operands, int64_t value);
  uint32_t& slot_for(Term::Function function, const std::array<Term, 4>& operands);

  std::vector<Line> lines_;
  Answers planned_;
  /// For each number: the position of an equal one, perhaps its own, or else -1 minus its constant.
  std::vector<int32_t> twins_;

  // Only while it is written.
  std::span<const int64_t> numbers_;
  std::vector<uint32_t> table_;  // a hash table of lines, counted from 1
  std::map<std::pair<uint64_t, int64_t>, Term> alike_;
};

}  // namespace gpud::core::server
