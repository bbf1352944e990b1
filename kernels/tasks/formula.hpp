#pragma once

// The element-wise work of a task.

#include <array>
#include <compare>
#include <optional>
#include <vector>

#include "protocol/ops/ops.hpp"
#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

/// One step of a Formula. Each but a store gives a value of `dtype`.
struct Step {
  enum class Kind : uint8_t {
    load,      // the element of operand `slot`
    count,     // the i32 that is the element's index in operand `slot`, which is a counter
    constant,  // the bits of the task's constant `slot`
    result,    // what the task's kind computed, rounded to `dtype`
    position,  // where a Rank's result came from, as i32 or i64; a store copies its bits
    apply,     // `op` of the arguments, rounded to `dtype`
    store,     // writes the first argument, which has `dtype`, to operand `slot`
  };

  Kind kind;
  DType dtype;
  uint8_t slot = 0;
  /// Arguments already have `dtype`, except that of astype. A reduction is a fold: it combines its
  /// argument along the last axis, in `dtype`, and every element of that row gets the total.
  Op op{};
  std::array<uint8_t, max_elementwise_arity> arguments{};  // earlier steps; 0 where unused

  auto operator<=>(const Step&) const = default;
};

/// Element-wise work, for one element. It behaves as if every load came before every store. A store
/// of a load or a constant copies its bits, and a formula without `apply` works for any dtype that
/// the device can store. All folds of a formula have one dtype. Its code_size() is at most
/// max_code_size, it has at most max_formula_steps steps, and no operand is stored to twice.
using Formula = std::vector<Step>;
constexpr size_t max_formula_steps = 128;

bool is_fold(const Step& step);

/// How many of the step's arguments are in use.
size_t arity_of(const Step& step);

/// The dtype of the formula's folds, if it has any.
std::optional<DType> fold_dtype(const Formula& formula);

inline bool has_folds(const Formula& formula) {
  return fold_dtype(formula).has_value();
}

/// Whether a step of that kind names the slot.
bool has_step(const Formula& formula, Step::Kind kind, size_t slot);

/// Stores the task's result to operand 0, and does nothing else.
Formula storing_result(DType dtype);

/// Whether all that it does is to store one step of that kind to operand 0.
bool only_stores(const Formula& formula, Step::Kind kind);

}  // namespace gpud::core
