#include "client/tensor.hpp"

#include "protocol/view_transforms.hpp"

namespace gpud::core::client {
namespace {

template <class Check>
auto in_name_of(Op op, const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    fail(error.kind(), info(op).name, ": ", error.what());
  }
}

void require_session(const Tensor& tensor, const Session& session) {
  if (&tensor.session() != &session) {
    fail(ErrorKind::invalid, "the tensors belong to different sessions");
  }
}

void require_size(const View& view, size_t size) {
  if (const uint64_t needed = byte_count(view.dtype, view.shape); needed != size) {
    fail(ErrorKind::invalid, "a tensor of ", view.dtype, view.shape, " takes ", needed,
         " bytes, not ", size);
  }
}

void enqueue(const Call& call, const Tensor& output) {
  Apply apply{call.op, {}, {output.buffer->id, output.view}, call.attributes};
  apply.inputs.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs) apply.inputs.push_back({input.buffer->id, input.view});
  output.session().apply(std::move(apply));
}

Tensor contiguous(const Tensor& tensor) {
  return is_contiguous(tensor.view) ? tensor : compute({Op::copy, {tensor}, {}});
}

}  // namespace

Tensor zeros(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape) {
  const uint64_t size = byte_count(dtype, shape);
  require_storage(session->device(), dtype);
  return {std::make_shared<Buffer>(session, size), contiguous_view(dtype, shape)};
}

void write(const Tensor& tensor, ConstBytes bytes) {
  require_size(tensor.view, bytes.size);
  if (is_contiguous(tensor.view)) {
    tensor.session().write(tensor.buffer->id, tensor.view.offset, bytes);
    return;
  }
  const Tensor staged = zeros(tensor.buffer->session, tensor.view.dtype, tensor.view.shape);
  tensor.session().write(staged.buffer->id, 0, bytes);
  compute_into({Op::copy, {staged}, {}}, tensor);
}

Ticket begin_read(const Tensor& tensor, MutableBytes bytes) {
  require_size(tensor.view, bytes.size);
  const Tensor source = contiguous(tensor);
  return {tensor.buffer->session,
          tensor.session().begin_read(source.buffer->id, source.view.offset, bytes)};
}

Tensor reshaped(const Tensor& tensor, const Dims& shape) {
  const Dims resolved = resolve_reshape(tensor.view, shape);
  if (const std::optional<View> view = reshape(tensor.view, resolved))
    return {tensor.buffer, *view};
  return {compute({Op::copy, {tensor}, {}}).buffer, contiguous_view(tensor.view.dtype, resolved)};
}

Signature signature_of(const Call& call) {
  return in_name_of(call.op, [&] {
    if (call.inputs.empty()) fail(ErrorKind::invalid, "needs an input");
    const Session& session = call.inputs[0].session();
    std::vector<View> views;
    views.reserve(call.inputs.size());
    for (const Tensor& input : call.inputs) {
      require_session(input, session);
      views.push_back(input.view);
    }
    return infer(call.op, views, call.attributes, session.device());
  });
}

Tensor compute(const Call& call) {
  const Signature signature = signature_of(call);
  Tensor result = in_name_of(call.op, [&] {
    return zeros(call.inputs[0].buffer->session, signature.result_dtype, signature.result_shape);
  });
  enqueue(call, result);
  return result;
}

void compute_into(const Call& call, const Tensor& output) {
  const Signature signature = signature_of(call);
  in_name_of(call.op, [&] {
    require_session(output, call.inputs[0].session());
    check_output(call.op, signature, output.view);
  });
  enqueue(call, output);
}

}  // namespace gpud::core::client
