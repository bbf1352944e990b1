#include "client/library/compositions/compositions.hpp"

#include <algorithm>

namespace gpud::core::client {

const std::vector<Composition>& all_compositions() {
  static const std::vector<Composition> table = [] {
    std::vector<Composition> all;
    for (const auto list : {function_compositions, activation_compositions,
                            arrangement_compositions, search_compositions, sum_compositions}) {
      for (const Composition& composition : list()) all.push_back(composition);
    }
    std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    return all;
  }();
  return table;
}

const Composition* find_composition(std::string_view name) {
  const std::vector<Composition>& all = all_compositions();
  const auto found = std::partition_point(all.begin(), all.end(),
                                          [&](const Composition& one) { return one.name < name; });
  return found != all.end() && found->name == name ? &*found : nullptr;
}

Tensor compose(const Composition& composition, const std::vector<Tensor>& inputs,
               const Attributes& attributes, bool is_dry) {
  try {
    if (inputs.size() != composition.arity) {
      fail(ErrorKind::invalid, "takes ", composition.arity,
           composition.arity == 1 ? " input" : " inputs", ", not ", inputs.size());
    }
    attributes.check_keys(composition.attributes);
    Arguments given{{}, attributes};
    for (const Tensor& input : inputs) given.inputs.emplace_back(input, is_dry);
    return composition.compose(given).tensor();
  } catch (const Error& error) {
    fail(error.kind(), composition.name, ": ", error.what());
  }
}

Value in_floats(const Arguments& given, Value (*function)(const Arguments&)) {
  Call quotient{Op::divide, {given[0].tensor(), given.inputs.back().tensor()}, {}};
  for (const Tensor& input : quotient.inputs) input.reveal(Example::dtype);
  const DType dtype = signature_of(quotient).result_dtype;
  Arguments widened{{}, given.attributes};
  for (const Value& input : given.inputs) widened.inputs.push_back(input.as(accumulator_of(dtype)));
  return function(widened).as(dtype);
}

}  // namespace gpud::core::client
