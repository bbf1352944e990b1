#include "server/graph/graph.hpp"

#include "base/overloaded.hpp"
#include "protocol/inference/families.hpp"

namespace gpud::core::server {
namespace {

/// infer() has passed for the present numbers. This asks again what depends on them.
Extents result_shape(const Call& call, DType result_dtype) {
  const auto scalar = [&](size_t input) { return call.inputs[input].scalar.value(); };
  const auto of_range = [&](families::Arange /*family*/) {
    return Extents{length_of_range(scalar(0), scalar(1), scalar(2), result_dtype)};
  };
  const auto of_other = [&]<class Descriptor>(Descriptor /*family*/) {
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs[i].scalar && Descriptor::role(call.op, i) != InputRole::condition)
        scalar(i).keep_fitting(call.operand_dtype);
    }
    return Descriptor::shape(call.given());
  };
  return visit_family(call.op, Overloaded{of_range, of_other});
}

Inputs present_inputs(const std::vector<Argument>& inputs) {
  Inputs present;
  present.reserve(inputs.size());
  for (const Argument& input : inputs) {
    present.push_back(input.scalar ? TensorRef::of(input.scalar->present_value())
                                   : TensorRef{0, present_view(input.view), {}});
  }
  return present;
}

}  // namespace

bool has_empty_grid(const Call& call) {
  return std::ranges::any_of(std::span(call.inputs).first(grid_axes), [](const Argument& extent) {
    return extent.scalar.value().word == 0;
  });
}

StorageId Graph::add(const Storage& storage) {
  storages.push_back(storage);
  return static_cast<StorageId>(storages.size() - 1);
}

StorageId Graph::add_given(Term size) {
  return add({Storage::Kind::given, size, given_count++});
}

Operand Graph::add_temporary(const Layout& dense) {
  return {add({Storage::Kind::temporary, byte_count(dense.dtype, dense.shape)}), dense};
}

Operand Graph::add_call(Op op, std::vector<Argument> inputs, const std::optional<Operand>& output,
                        const Attributes& attributes) {
  const Signature signature = infer(op, present_inputs(inputs), attributes, device_);
  Call call{op, &attributes, signature.operand_dtype, std::move(inputs), {}, {}};
  const Extents shape = result_shape(call, signature.result_dtype);
  if (output) check_output(op, signature.result_dtype, shape, output->view);
  call.output = output ? *output : add_temporary(contiguous_view(signature.result_dtype, shape));
  return calls.emplace_back(std::move(call)).output;
}

// A grid that a cached plan is given is checked as it is launched.
void Graph::add_kernel_call(const UserKernel& kernel, std::vector<Argument> inputs) {
  static const Attributes none;
  const KernelSignature& signature = kernel.code->signature;
  check_kernel_run(signature, kernel.setup, present_inputs(inputs));
  Call call{Op::kernel, &none, {}, std::move(inputs), {}, {}, std::make_shared<UserKernel>(kernel)};
  if (!has_empty_grid(call))
    check_kernel_tensors(signature, call.inputs, std::mem_fn(&Argument::storage));
  for (size_t i = call.inputs.size(); i-- > grid_axes;) {
    if (call.writes_input(i)) call.output = call.tensor(i);
    if (const std::optional<Literal>& scalar = call.inputs[i].scalar)
      scalar->keep_fitting(signature.parameters[i - grid_axes].dtype.value());
  }
  calls.push_back(std::move(call));
}

void Graph::drop_nodes(const std::vector<bool>& is_dropped) {
  std::erase_if(nodes, [&](const Node& node) { return is_dropped[&node - nodes.data()]; });
}

}  // namespace gpud::core::server
