#include "server/graph/worksheet.hpp"

#include <bit>
#include <utility>

namespace gpud::core::server {
namespace {

thread_local Worksheet* being_written = nullptr;

}  // namespace

Worksheet::Writing::Writing(Worksheet& sheet, std::span<const int64_t> numbers)
    : outer_(std::exchange(being_written, &sheet)) {
  sheet.numbers_ = numbers;
  sheet.table_.resize(64);
}

Worksheet::Writing::~Writing() {
  Worksheet& sheet = *std::exchange(being_written, outer_);
  sheet.numbers_ = {};
  sheet.table_ = std::vector<uint32_t>();
  sheet.alike_.clear();
}

View Worksheet::Answers::of(const Layout& layout) const {
  View view{layout.dtype, static_cast<uint64_t>(of(layout.offset)), {}, {}};
  for (const Term extent : layout.shape) view.shape.push_back(of(extent));
  for (const Term stride : layout.strides) view.strides.push_back(of(stride));
  return view;
}

Worksheet& Worksheet::current() {
  if (being_written == nullptr) fail(ErrorKind::internal, "a term was used outside its graph");
  return *being_written;
}

Term Worksheet::read() {
  const size_t position = twins_.size();
  twins_.push_back(static_cast<int32_t>(position));
  return add(nullptr, {position}, numbers_[position]);
}

Term Worksheet::read_alike(uint64_t group) {
  const int64_t number = numbers_[twins_.size()];
  if (group == 0 && (number == 0 || number == 1)) {
    twins_.push_back(static_cast<int32_t>(-1 - number));
    return number;
  }
  const auto [entry, is_new] = alike_.try_emplace({group, number});
  if (is_new) return entry->second = read();
  twins_.push_back(static_cast<int32_t>(lines_[entry->second.line()].operands[0].word_));
  return entry->second;
}

std::vector<bool> Worksheet::find_varying() const {
  std::vector<bool> varying;
  varying.reserve(lines_.size());
  const auto is_varying = [&](Term term) { return varies(term, varying); };
  for (const Line& line : lines_) {
    const bool is_own = line.known_equal.word_ == Term::at_line(varying.size()).word_;
    varying.push_back(is_own ? !line.is_pinned && (line.function == nullptr ||
                                                   std::ranges::any_of(line.operands, is_varying))
                             : is_varying(line.known_equal));
  }
  return varying;
}

bool Worksheet::varies(Term term, const std::vector<bool>& varying) {
  return !term.is_constant() && (term.line() >= varying.size() || varying[term.line()]);
}

bool Worksheet::work_through(std::span<const int64_t> numbers, Answers& answers) const {
  for (size_t position = 0; const int32_t twin : twins_) {
    if (numbers[position++] != (twin < 0 ? -1 - twin : numbers[twin])) return false;
  }
  answers.values_.resize(lines_.size());
  try {
    for (size_t at = 0; at < lines_.size(); ++at) {
      const Line& line = lines_[at];
      const auto& [a, b, c, d] = line.operands;
      const int64_t value =
          line.function == nullptr
              ? numbers[a.word_]
              : line.function({answers.of(a), answers.of(b), answers.of(c), answers.of(d)});
      if (line.is_pinned && value != planned_.values_[at]) return false;
      answers.values_[at] = value;
    }
  } catch (const Error&) {
    return false;
  }
  return true;
}

Term Worksheet::note(Term::Function function, const std::array<Term, 4>& operands) {
  if (2 * lines_.size() > table_.size()) {
    table_.assign(std::bit_ceil(4 * lines_.size()), 0);
    for (uint32_t number = 1; const Line& line : lines_)
      slot_for(line.function, line.operands) = number++;
  }
  uint32_t& slot = slot_for(function, operands);
  if (slot != 0) return known_equal(Term::at_line(slot - 1));
  const auto& [a, b, c, d] = operands;
  const Term term = add(function, operands,
                        function({planned_.of(a), planned_.of(b), planned_.of(c), planned_.of(d)}));
  slot = static_cast<uint32_t>(lines_.size());
  return term;
}

int64_t Worksheet::pin(Term term) {
  const int64_t value = planned_.of(term);
  term = known_equal(term);
  if (term.is_constant()) return value;
  Line& line = lines_[term.line()];
  line.is_pinned = true;
  if (Term(value).word_ == value) line.known_equal = value;
  return value;
}

Term Worksheet::known_equal(Term term) const {
  while (!term.is_constant() && lines_[term.line()].known_equal.word_ != term.word_)
    term = lines_[term.line()].known_equal;
  return term;
}

void Worksheet::learn_equal(Term a, Term b) {
  a = known_equal(a);
  b = known_equal(b);
  if (a.word_ < b.word_) std::swap(a, b);
  if (!a.is_constant()) lines_[a.line()].known_equal = b;
}

void Worksheet::fold_constants() {
  const auto is_known = [&](Term term) { return known_equal(term).is_constant(); };
  for (size_t at = 0; at < lines_.size(); ++at) {
    const int64_t value = planned_.values_[at];
    if (lines_[at].function != nullptr && value >= -Term::largest && value <= Term::largest &&
        std::ranges::all_of(lines_[at].operands, is_known))
      learn_equal(Term::at_line(at), value);
  }
}

Term Worksheet::add(Term::Function function, const std::array<Term, 4>& operands, int64_t value) {
  const Term term = Term::at_line(lines_.size());
  lines_.push_back({function, operands, term, false});
  planned_.values_.push_back(value);
  return term;
}

uint32_t& Worksheet::slot_for(Term::Function function, const std::array<Term, 4>& operands) {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  auto hash = std::bit_cast<uintptr_t>(function) * golden_ratio;
  for (const Term operand : operands)
    hash = (std::rotl(hash, 23) ^ static_cast<uint64_t>(operand.word_)) * golden_ratio;
  const auto is_same = [](Term a, Term b) { return a.word_ == b.word_; };
  for (size_t at = hash >> 32U;; ++at) {
    uint32_t& slot = table_[at & (table_.size() - 1)];
    if (slot == 0) return slot;
    const Line& line = lines_[slot - 1];
    if (line.function == function && std::ranges::equal(line.operands, operands, is_same))
      return slot;
  }
}

}  // namespace gpud::core::server
