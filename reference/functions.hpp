#pragma once

// What each element-wise op means, on one element.

#include "reference/array.hpp"

namespace gpud::reference {

struct Function {
  enum class Result : uint8_t { same, floating, boolean };

  /// The unused arguments are 0.
  using OnReals = Real (*)(Real a, Real b, Real c);

  const char* name;
  size_t arity;
  Result result;
  OnReals on_reals;  // null if it takes no floats

  /// Where integers differ from reals. It gives 64 bits, which wrap to the dtype.
  uint64_t (*on_integers)(Real a, Real b) = nullptr;

  /// The error allowed, in unit roundoffs of the type that the op is computed in. Null if exact.
  Real (*error)(Real a, Real b, Real result) = nullptr;

  bool takes_bool = false;
  bool is_transcendental = false;

  bool takes(DType dtype) const;
};

/// The daemon's, and those that the library composes of them.
const std::vector<Function>& all_functions();
const std::vector<Function>& composed_functions();

/// The inputs have one shape and one dtype.
Expected evaluate(const Function& function, const std::vector<Array>& inputs);

}  // namespace gpud::reference
