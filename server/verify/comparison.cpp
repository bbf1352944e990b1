#include "server/verify/comparison.hpp"

#include "reference/samples.hpp"
#include "reference/table.hpp"

namespace gpud::core::server {
namespace {

Dims dims_of(const Shape& values) {
  return Dims::from(values.data(), values.size());
}

TensorRef ref_of(const reference::Array& array) {
  const auto dtype = static_cast<DType>(array.dtype);
  if (!array.is_scalar) return {0, contiguous_view(dtype, dims_of(array.shape)), {}};
  if (dtype == DType::boolean) return TensorRef::of(array.values[0] != 0);
  if (dtype == DType::i64) return TensorRef::of(static_cast<int64_t>(array.values[0]));
  return TensorRef::of(static_cast<double>(array.values[0]));
}

Operand upload(Planner& planner, const View& layout, const std::vector<char>& bytes) {
  Operand operand = planner.temporary(layout);
  planner.upload(operand, bytes.data());
  return operand;
}

reference::Array compute(Runner& runner, const DeviceInfo& device, Op op,
                         const reference::Call& given) {
  std::vector<TensorRef> refs;
  refs.reserve(given.inputs.size());
  for (const reference::Array& input : given.inputs) refs.push_back(ref_of(input));
  Attributes attributes;
  for (const auto& [name, values, real] : given.attributes) {
    attributes.items.push_back({attribute_from_name(name), dims_of(values), real});
  }
  Call call{op, infer(op, refs, attributes, device), attributes, {}, {}};
  for (size_t i = 0; i < refs.size(); ++i) {
    if (refs[i].scalar) {
      call.inputs.emplace_back(*refs[i].scalar);
    } else {
      call.inputs.emplace_back(upload(runner.planner, refs[i].view, encode(given.inputs[i])));
    }
  }

  // The pool's memory may hold the right answer from an earlier trial.
  const auto& [operand_dtype, dtype, shape] = call.signature;
  std::vector<char> bytes(byte_count(dtype, shape), '\x55');
  call.output = upload(runner.planner, contiguous_view(dtype, shape), bytes);
  runner.run(call);
  runner.planner.download(call.output, bytes.data());
  return reference::decode(static_cast<gpud::DType>(dtype), {shape.begin(), shape.end()}, bytes);
}

}  // namespace

void compare_with_reference(Runner& runner, const DeviceInfo& device, Op op, DType dtype,
                            bool quick) {
  const std::string name(info(op).name);
  const auto calls = reference::trial_calls(name, static_cast<gpud::DType>(dtype), quick);
  if (calls.empty()) fail(ErrorKind::unsupported, "there is no check of ", name, " in ", dtype);
  for (const reference::Call& call : calls) {
    const reference::Array actual = compute(runner, device, op, call);
    const std::string found = difference(actual, result_of(call));
    if (found != "none") fail(ErrorKind::internal, "in ", describe(call), ", ", found);
  }
}

}  // namespace gpud::core::server
