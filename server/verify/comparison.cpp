#include "server/verify/comparison.hpp"

#include "reference/samples.hpp"
#include "reference/table.hpp"

namespace gpud::core::server {
namespace {

Dims dims_of(const Shape& values) {
  return Dims::from(values.data(), values.size());
}

Runner::Tensor tensor_of(Runner& runner, const reference::Array& array) {
  const auto dtype = static_cast<DType>(array.dtype);
  if (array.is_scalar) {
    if (dtype == DType::boolean) return Number(array.values[0] != 0);
    if (dtype == DType::i64) return Number(static_cast<int64_t>(array.values[0]));
    return Number(static_cast<double>(array.values[0]));
  }
  Runner::Tensor tensor = runner.allocate(dtype, dims_of(array.shape));
  runner.upload(tensor, encode(array).data());
  return tensor;
}

reference::Array compute(Runner& runner, Op op, const reference::Call& given) {
  std::vector<Runner::Tensor> inputs;
  inputs.reserve(given.inputs.size());
  for (const reference::Array& input : given.inputs) inputs.push_back(tensor_of(runner, input));
  Attributes attributes;
  for (const auto& [name, values, real] : given.attributes) {
    attributes.items.push_back({attribute_from_name(name), dims_of(values), real});
  }
  const Runner::Job job = runner.prepare(op, inputs, attributes);

  // The pool's memory may hold the right answer from an earlier trial.
  const View& result = job.output.view;
  std::vector<char> bytes(byte_count(result.dtype, result.shape), '\x55');
  runner.upload(job.output, bytes.data());
  runner.run(job);
  runner.download(job.output, bytes.data());
  return reference::decode(static_cast<gpud::DType>(result.dtype),
                           {result.shape.begin(), result.shape.end()}, bytes);
}

}  // namespace

void compare_with_reference(Runner& runner, Op op, DType dtype, bool quick) {
  const std::string name(info(op).name);
  const auto calls = reference::trial_calls(name, static_cast<gpud::DType>(dtype), quick);
  if (calls.empty()) fail(ErrorKind::unsupported, "there is no check of ", name, " in ", dtype);
  for (const reference::Call& call : calls) {
    const reference::Array actual = compute(runner, op, call);
    const std::string found = difference(actual, result_of(call));
    if (found != "none") fail(ErrorKind::internal, "in ", describe(call), ", ", found);
  }
}

}  // namespace gpud::core::server
