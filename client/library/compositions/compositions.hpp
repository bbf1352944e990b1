#pragma once

// Ops that need no kernel of their own. They are written here once, over the daemon's ops, whose
// graph fuses them. To a caller they are ops like the others.

#include "client/library/compositions/value.hpp"

namespace gpud::core::client {

struct Arguments {
  const Value& operator[](size_t input) const { return inputs[input]; }
  bool has(size_t input) const { return input < inputs.size(); }

  std::vector<Value> inputs;
  Attributes attributes;
  std::string_view formula;  // what follows a colon in the op's name
};

struct Composition {
  InputRole role_of(size_t input) const {
    return input < first_roles.size() ? first_roles[input] : InputRole::value;
  }

  std::string_view name;
  size_t arity;
  std::string_view attributes;  // their names, between spaces

  /// Gives a new tensor, and no view of an input.
  Value (*compose)(const Arguments&);

  size_t optional_inputs = 0;
  std::array<InputRole, 2> first_roles{InputRole::value, InputRole::value};
};

const std::vector<Composition>& all_compositions();

/// Null if there is none. The name of einsum is followed by a colon and its equation.
const Composition* find_composition(std::string_view name);

/// A dry run gives only the result's dtype and shape, with 0 for an extent that depends on values.
Tensor compose(const Composition& composition, std::string_view name,
               const std::vector<Tensor>& inputs, const Attributes& attributes, bool is_dry);

// Each is in the file of its name.
std::vector<Composition> function_compositions();
std::vector<Composition> activation_compositions();
std::vector<Composition> arrangement_compositions();
std::vector<Composition> search_compositions();
std::vector<Composition> sum_compositions();
std::vector<Composition> einsum_compositions();
std::vector<Composition> norm_compositions();
std::vector<Composition> convolution_compositions();
std::vector<Composition> sampling_compositions();
std::vector<Composition> random_compositions();

/// What a float function of both would give.
DType float_dtype_of(const Value& a, const Value& b);

/// `function` of the inputs as floats of at least 32 bits. Only its result is rounded to the dtype
/// that a float function of those inputs has.
Value in_floats(const Arguments& given, Value (*function)(const Arguments&));

template <Value (*function)(const Arguments&)>
Value of_floats(const Arguments& given) {
  return in_floats(given, function);
}

}  // namespace gpud::core::client
