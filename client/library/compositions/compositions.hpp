#pragma once

// Ops that need no kernel of their own. They are written here once, over the daemon's ops, whose
// graph fuses them. To a caller they are ops like the others.

#include "client/library/compositions/value.hpp"

namespace gpud::core::client {

struct Arguments {
  const Value& operator[](size_t input) const { return inputs[input]; }

  std::vector<Value> inputs;
  Attributes attributes;
};

struct Composition {
  std::string_view name;
  size_t arity;
  std::string_view attributes;  // their names, between spaces

  /// Gives a new tensor, and no view of an input.
  Value (*compose)(const Arguments&);
};

const std::vector<Composition>& all_compositions();

/// Null if there is none.
const Composition* find_composition(std::string_view name);

/// A dry run gives only the result's dtype and shape, with 0 for an extent that depends on values.
Tensor compose(const Composition& composition, const std::vector<Tensor>& inputs,
               const Attributes& attributes, bool is_dry);

// Each is in the file of its name.
std::vector<Composition> function_compositions();
std::vector<Composition> activation_compositions();
std::vector<Composition> arrangement_compositions();
std::vector<Composition> search_compositions();
std::vector<Composition> sum_compositions();

/// `function` of the inputs as floats of at least 32 bits. Only its result is rounded to the dtype
/// that a float function of those inputs has.
Value in_floats(const Arguments& given, Value (*function)(const Arguments&));

template <Value (*function)(const Arguments&)>
Value of_floats(const Arguments& given) {
  return in_floats(given, function);
}

}  // namespace gpud::core::client
