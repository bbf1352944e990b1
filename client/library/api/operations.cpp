// Applying ops.

#include "base/spelling.hpp"
#include "client/library/api/boundary.hpp"
#include "client/library/compositions/compositions.hpp"
#include "protocol/inference/op_rules.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

namespace {

Attributes attributes_in(const gpud_call& given) {
  Attributes attributes;
  for (size_t i = 0; i < given.attribute_count; ++i) {
    const gpud_attribute& attribute = required(given.attributes, "attributes")[i];
    attributes.items.push_back({attribute_from_name(required(attribute.name, "name")),
                                dims_of(attribute.values, attribute.count, "values"),
                                attribute.count == 0 ? attribute.real : 0});
  }
  return attributes;
}

/// Nothing unless the call names a composition.
std::optional<Tensor> composed(const gpud_call* given, bool is_dry = false) {
  const Composition* composition = find_composition(required(required(given, "call")->op, "op"));
  if (!composition) return std::nullopt;
  return compose(*composition, given->op, unwrap(given->inputs, given->input_count, "inputs"),
                 attributes_in(*given), is_dry);
}

gpud_input_role public_role(InputRole role) {
  if (role == InputRole::converted) return GPUD_INPUT_CONVERTED;
  if (role == InputRole::condition) return GPUD_INPUT_CONDITION;
  return role == InputRole::index ? GPUD_INPUT_INTEGER : GPUD_INPUT_VALUE;
}

}  // namespace

Op gpud::core::client::op_named(const char* name) {
  if (const std::optional<Op> op = find_op(required(name, "op"))) return *op;
  if (find_composition(name))
    fail(ErrorKind::invalid, name, " is composed of other ops, and has no kernel of its own");
  std::vector<std::string_view> names;
  names.reserve(op_count() + all_compositions().size());
  for (size_t number = 0; number < op_count(); ++number) names.emplace_back(gpud_op_name(number));
  for (const Composition& composition : all_compositions()) names.push_back(composition.name);
  fail(ErrorKind::invalid, "unknown op '", name, "'; the nearest is '", nearest_word(name, names),
       "'");
}

Call gpud::core::client::call_from(const gpud_call* given) {
  return {op_named(required(given, "call")->op),
          unwrap(given->inputs, given->input_count, "inputs"), attributes_in(*given)};
}

const char* gpud_composed_op_name(size_t index) {
  return index < all_compositions().size() ? all_compositions()[index].name.data() : nullptr;
}

const char* gpud_op_name(size_t index) {
  return index < op_count() ? info(static_cast<Op>(index)).name.data() : nullptr;
}

const char* gpud_attribute_name(size_t index, int* is_real) {
  if (index >= attribute_count()) return nullptr;
  const AttributeInfo& attribute = info(static_cast<AttributeKey>(index));
  if (is_real) *is_real = attribute.form == AttributeForm::real ? 1 : 0;
  return attribute.name.data();
}

int gpud_attribute_is_flag(size_t index) {
  const bool is_flag = index < attribute_count() &&
                       info(static_cast<AttributeKey>(index)).form == AttributeForm::flag;
  return is_flag ? 1 : 0;
}

const char* gpud_op_attribute_name(const char* op, size_t index) {
  const char* name = nullptr;
  guard([&] {
    const Composition* composition = find_composition(required(op, "op"));
    std::string_view words = composition ? composition->attributes : info(op_named(op)).attributes;
    for (; !words.empty() && !name; --index) {
      const std::string_view word = words.substr(0, words.find(' '));
      if (index == 0) name = info(attribute_from_name(word)).name.data();
      words.remove_prefix(std::min(word.size() + 1, words.size()));
    }
  });
  return name;
}

gpud_status gpud_op_input_role(const char* op, size_t input, gpud_input_role* role) {
  return guard([&] {
    const Composition* composition = find_composition(required(op, "op"));
    *required(role, "role") =
        public_role(composition ? composition->role_of(input) : role_of(info(op_named(op)), input));
  });
}

gpud_status gpud_apply(const gpud_call* call, gpud_tensor** result) {
  return create(result, [&] {
    std::optional<Tensor> made = composed(call);
    return made ? std::move(*made) : compute(call_from(call));
  });
}

gpud_status gpud_apply_into(const gpud_call* call, gpud_tensor* output) {
  return guard([&] {
    const std::optional<Tensor> made = composed(call);
    compute_into(made ? Call{Op::copy, {*made}, {}} : call_from(call),
                 required(output, "output")->tensor);
  });
}

gpud_status gpud_infer(const gpud_call* call, gpud_dtype* dtype, int64_t shape[GPUD_MAX_RANK],
                       size_t* rank) {
  return guard([&] {
    const std::optional<Tensor> made = composed(call, true);
    const Signature signature =
        made ? Signature{{}, made->view.dtype, made->view.shape} : signature_of(call_from(call));
    for (size_t i = 0; i < call->input_count; ++i)
      unwrap(call->inputs[i]).reveal(Example::dtype | Example::shape);
    *required(dtype, "dtype") = static_cast<gpud_dtype>(signature.result_dtype);
    *required(rank, "rank") = signature.result_shape.size();
    std::copy(signature.result_shape.begin(), signature.result_shape.end(),
              required(shape, "shape"));
  });
}

gpud_status gpud_unary(const char* op, const gpud_tensor* x, gpud_tensor** result) {
  const gpud_call call{op, &x, 1, nullptr, 0};
  return gpud_apply(&call, result);
}

gpud_status gpud_binary(const char* op, const gpud_tensor* a, const gpud_tensor* b,
                        gpud_tensor** result) {
  const std::array<const gpud_tensor*, 2> inputs{a, b};
  const gpud_call call{op, inputs.data(), inputs.size(), nullptr, 0};
  return gpud_apply(&call, result);
}
