#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// One or more of a kernel's arguments, which have exactly one placement and are all written or
/// not.
struct KernelTensor {
  Operand given;
  bool is_written = false;
  Operand passed;  // that, or a copy
};

/// A kernel takes plain pointers, and no thread may see what another has written through an
/// argument that it only reads.
bool needs_copy(const KernelTensor& tensor, const std::vector<KernelTensor>& all) {
  const Layout& view = tensor.given.view;
  if (!is_contiguous(view) || view.offset % binding_alignment != 0) return true;
  return !tensor.is_written && std::ranges::any_of(all, [&](const KernelTensor& other) {
    return other.is_written && other.given.overlaps(tensor.given);
  });
}

}  // namespace

void lower_user_kernel(Builder& builder, const Call& call) {
  if (has_empty_grid(call)) return;
  const std::vector<KernelParameter>& parameters = call.kernel->code->signature.parameters;
  Node node{*call.kernel};
  std::vector<KernelTensor> tensors;
  std::vector<size_t> tensor_of_slot;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (const std::optional<Literal>& scalar = call.inputs[i].scalar) {
      node.own_constants.push_back(
          scalar->bits_as(i < grid_axes ? DType::i64 : parameters[i - grid_axes].dtype.value()));
      continue;
    }
    const Operand given = call.tensor(i);
    const bool is_written = call.writes_input(i);
    const auto same = std::ranges::find_if(tensors, [&](const KernelTensor& other) {
      return other.is_written == is_written && other.given.coincides_with(given);
    });
    const size_t position = tensor_of_slot.emplace_back(same - tensors.begin());
    if (position == tensors.size()) tensors.push_back({given, is_written, given});
  }

  std::vector<const KernelTensor*> to_copy_back;
  for (KernelTensor& tensor : tensors) {
    if (!needs_copy(tensor, tensors)) continue;
    tensor.passed = builder.store(tensor.given);
    if (tensor.is_written) to_copy_back.push_back(&tensor);
  }
  for (const size_t position : tensor_of_slot) node.own.push_back(tensors[position].passed);
  builder.add(std::move(node));
  for (const KernelTensor* tensor : to_copy_back) builder.assign(tensor->given, tensor->passed);
}

}  // namespace gpud::core::server
