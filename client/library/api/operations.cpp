// Applying ops.

#include "client/library/api/boundary.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

Call gpud::core::client::call_from(const gpud_call* given) {
  Call call{op_from_name(required(required(given, "call")->op, "op")),
            unwrap(given->inputs, given->input_count, "inputs"),
            {}};
  for (size_t i = 0; i < given->attribute_count; ++i) {
    const gpud_attribute& attribute = required(given->attributes, "attributes")[i];
    call.attributes.items.push_back({attribute_from_name(required(attribute.name, "name")),
                                     dims_of(attribute.values, attribute.count, "values"),
                                     attribute.count == 0 ? attribute.real : 0});
  }
  return call;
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
    std::string_view words = info(op_from_name(required(op, "op"))).attributes;
    for (; !words.empty() && !name; --index) {
      const std::string_view word = words.substr(0, words.find(' '));
      if (index == 0) name = info(attribute_from_name(word)).name.data();
      words.remove_prefix(std::min(word.size() + 1, words.size()));
    }
  });
  return name;
}

gpud_status gpud_apply(const gpud_call* call, gpud_tensor** result) {
  return create(result, [&] { return compute(call_from(call)); });
}

gpud_status gpud_apply_into(const gpud_call* call, gpud_tensor* output) {
  return guard([&] { compute_into(call_from(call), required(output, "output")->tensor); });
}

gpud_status gpud_infer(const gpud_call* call, gpud_dtype* dtype, int64_t shape[GPUD_MAX_RANK],
                       size_t* rank) {
  return guard([&] {
    const Call given = call_from(call);
    const Signature signature = signature_of(given);
    for (const Tensor& input : given.inputs) input.reveal(Example::dtype | Example::shape);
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
