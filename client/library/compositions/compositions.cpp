#include "client/library/compositions/compositions.hpp"

#include <algorithm>

namespace gpud::core::client {

const std::vector<Composition>& all_compositions() {
  static const std::vector<Composition> table = [] {
    std::vector<Composition> all;
    for (const auto list :
         {function_compositions, activation_compositions, arrangement_compositions,
          search_compositions, sum_compositions, einsum_compositions, norm_compositions,
          convolution_compositions, sampling_compositions, random_compositions}) {
      for (const Composition& composition : list()) all.push_back(composition);
    }
    std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    return all;
  }();
  return table;
}

const Composition* find_composition(std::string_view name) {
  if (name.substr(0, name.find(':')) == "einsum") name = "einsum";
  const std::vector<Composition>& all = all_compositions();
  const auto found = std::partition_point(all.begin(), all.end(),
                                          [&](const Composition& one) { return one.name < name; });
  return found != all.end() && found->name == name ? &*found : nullptr;
}

Tensor compose(const Composition& composition, std::string_view name,
               const std::vector<Tensor>& inputs, const Attributes& attributes, bool is_dry) {
  try {
    const size_t most = composition.arity + composition.optional_inputs;
    if (inputs.size() < composition.arity || inputs.size() > most) {
      fail(ErrorKind::invalid, "takes ", composition.arity,
           most > composition.arity ? text(" to ", most) : "", most == 1 ? " input" : " inputs",
           ", not ", inputs.size());
    }
    attributes.check_keys(composition.attributes);
    Arguments given{
        {}, attributes, name.substr(std::min(name.size(), composition.name.size() + 1))};
    for (const Tensor& input : inputs) given.inputs.emplace_back(input, is_dry);
    return composition.compose(given).tensor();
  } catch (const Error& error) {
    fail(error.kind(), composition.name, ": ", error.what());
  }
}

DType float_dtype_of(const Value& a, const Value& b) {
  const auto one_of = [](const Value& x) {
    Tensor tensor = x.tensor();
    tensor.view = contiguous_view(tensor.reveal(Example::dtype).dtype, Dims{});
    return tensor;
  };
  return signature_of({Op::divide, {one_of(a), one_of(b)}, {}}).result_dtype;
}

Value in_floats(const Arguments& given, Value (*function)(const Arguments&)) {
  const DType dtype = float_dtype_of(given[0], given.inputs.back());
  Arguments widened{{}, given.attributes};
  for (const Value& input : given.inputs) widened.inputs.push_back(input.as(accumulator_of(dtype)));
  return function(widened).as(dtype);
}

}  // namespace gpud::core::client
