#include "client/library/session/operations.hpp"

#include "client/library/session/tracer.hpp"
#include "protocol/tensor/scalar.hpp"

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

void require_size(const View& view, size_t size) {
  if (const uint64_t needed = byte_count(view.dtype, view.shape); needed != size) {
    fail(ErrorKind::invalid, "a tensor of ", view.dtype, view.shape, " takes ", needed,
         " bytes, not ", size);
  }
}

Inputs refs_of(const std::vector<Tensor>& tensors) {
  struct InPlace {  // makes each in the vector, where push_back would copy its 200 bytes again
    const Tensor& tensor;
    operator TensorRef() const { return tensor.ref(); }
  };
  Inputs refs;
  refs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) refs.emplace_back(InPlace{tensor});
  return refs;
}

/// A command takes few inputs, so a long concat joins them in groups first.
Call with_fewer_inputs(const Call& concat, DType dtype) {
  const Attributes attributes{
      {{AttributeKey::axis, {concat.attributes.integer(AttributeKey::axis, 0)}},
       dtype_attribute(dtype)}};
  Call shorter{Op::concat, {}, attributes};
  for (auto next = concat.inputs.begin(); next != concat.inputs.end();) {
    const auto first = next;
    next += std::min<ptrdiff_t>(concat.inputs.end() - next, max_op_inputs);
    shorter.inputs.push_back(compute({Op::concat, {first, next}, attributes}));
  }
  return shorter;
}

Signature signature_of(const Call& call, const Inputs& refs) {
  return in_name_of(call.op, [&] {
    if (call.inputs.empty()) fail(ErrorKind::invalid, "needs an input");
    Session& session = *call.inputs[0].session;
    for (const Tensor& input : call.inputs) {
      require_session(input, session);
      if (input.trace && !session.recording()) require_not_traced(input);
    }
    return infer(call.op, refs, call.attributes, session.device());
  });
}

void enqueue(const Call& call, Inputs refs, const Tensor& output) {
  output.session->submit(Apply{call.op, std::move(refs), output.ref(), call.attributes});
}

/// Sends values of `dtype` to a new tensor of `send_as`, a piece at a time.
Tensor stage(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape,
             ConstBytes bytes, DType send_as) {
  const bool narrows = dtype == DType::f32 && (send_as == DType::f16 || send_as == DType::bf16);
  if (send_as != dtype && !narrows) {
    fail(ErrorKind::invalid, dtype, " cannot be sent as ", send_as, "; f32 can, as f16 or bf16");
  }
  Tensor staged = allocate(session, send_as, shape);
  require_size(contiguous_view(dtype, shape), bytes.size);
  if (!narrows) {
    session->write(staged.buffer->id, 0, bytes);
    return staged;
  }
  const size_t total = bytes.size / 2;
  std::vector<std::byte> piece(std::min(total, transfer_chunk_size));
  for (size_t sent = 0; sent < total; sent += piece.size()) {
    const size_t size = std::min(piece.size(), total - sent);
    convert(dtype, bytes.data + 2 * sent, send_as, piece.data(), size / 2);
    session->write(staged.buffer->id, sent, {piece.data(), size});
  }
  return staged;
}

Call widening(const Tensor& staged, DType dtype) {
  return {Op::astype, {staged}, {{dtype_attribute(dtype)}}};
}

}  // namespace

void require_transfer(const Tensor& tensor, size_t size) {
  if (tensor.session->recording()) {
    fail(ErrorKind::invalid, "tensors cannot be read or written while a program is being recorded");
  }
  require_not_scalar(tensor);
  require_not_traced(tensor);
  require_size(tensor.view, size);
}

Signature signature_of(const Call& call) {
  return signature_of(call, refs_of(call.inputs));
}

Tensor compute(const Call& call) {
  Inputs refs = refs_of(call.inputs);
  const Signature signature = signature_of(call, refs);
  const DType dtype = signature.result_dtype;
  const Dims& shape = signature.result_shape;
  if (call.inputs.size() > max_op_inputs) return compute(with_fewer_inputs(call, dtype));
  const std::shared_ptr<Session>& session = call.inputs[0].session;
  if (const auto recording = session->recording()) {
    const View view = contiguous_view(dtype, shape);
    return {session, view, nullptr, {}, recording->apply(call, view)};
  }
  Tensor result = in_name_of(call.op, [&] { return allocate(session, dtype, shape); });
  enqueue(call, std::move(refs), result);
  return result;
}

void compute_into(const Call& call, const Tensor& output) {
  Inputs refs = refs_of(call.inputs);
  const Signature signature = signature_of(call, refs);
  const auto recording = output.session->recording();
  in_name_of(call.op, [&] {
    require_session(output, *call.inputs[0].session);
    require_not_scalar(output);
    if (!recording) require_not_traced(output);
    check_output(call.op, signature, output.view);
  });
  if (call.inputs.size() > max_op_inputs) {
    compute_into(with_fewer_inputs(call, signature.result_dtype), output);
  } else if (recording) {
    recording->apply_into(call, output);
  } else {
    enqueue(call, std::move(refs), output);
  }
}

Tensor zeros(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape) {
  if (!session->recording()) return allocate(session, dtype, shape);
  return compute({Op::full,
                  {scalar(session, false)},
                  {{{AttributeKey::shape, shape}, dtype_attribute(dtype)}}});
}

Tensor upload(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape,
              ConstBytes bytes, DType send_as) {
  Tensor tensor = stage(session, dtype, shape, bytes, send_as);
  if (send_as != dtype) {
    const Tensor staged = std::exchange(tensor, allocate(session, dtype, shape));
    enqueue(widening(staged, dtype), {staged.ref()}, tensor);  // at once, even during a recording
  }
  if (const auto recording = session->recording()) recording->note_upload(tensor);
  return tensor;
}

void write(const Tensor& tensor, ConstBytes bytes, DType send_as) {
  require_transfer(tensor, bytes.size);
  const View& view = tensor.view;
  if (is_contiguous(view) && send_as == view.dtype) {
    tensor.session->write(tensor.buffer->id, view.offset, bytes);
    return;
  }
  const Tensor staged = stage(tensor.session, view.dtype, view.shape, bytes, send_as);
  compute_into(send_as == view.dtype ? Call{Op::copy, {staged}, {}} : widening(staged, view.dtype),
               tensor);
}

void write_compressed(const Tensor& tensor, ConstBytes bytes) {
  require_transfer(tensor, bytes.size);
  if (!is_contiguous(tensor.view))
    fail(ErrorKind::invalid, "a compressed write needs a contiguous tensor");
  tensor.session->write(tensor.buffer->id, tensor.view.offset, bytes, true);
}

Ticket begin_read(const Tensor& tensor, MutableBytes bytes) {
  require_transfer(tensor, bytes.size);
  if (!is_contiguous(tensor.view)) return begin_read(compute({Op::copy, {tensor}, {}}), bytes);
  return {tensor.session, tensor.session->begin_read(tensor.buffer->id, tensor.view.offset, bytes)};
}

void convert(DType from_dtype, const std::byte* from, DType to_dtype, std::byte* to, size_t count) {
  visit_dtype(from_dtype, [=](auto source) {
    visit_dtype(to_dtype, [=](auto target) {
      using From = decltype(source);
      using To = decltype(target);
      for (size_t i = 0; i < count; ++i) {
        To::store(to + i * sizeof(typename To::Bits),
                  To::from(From::load(from + i * sizeof(typename From::Bits))));
      }
    });
  });
}

Tensor changed(const Tensor& tensor, const ViewChange& change) {
  require_not_scalar(tensor);
  if (tensor.trace) {
    // Whether a reshape copies depends on the replay's strides, so the daemon decides.
    const auto recording = tensor.session->recording();
    if (!recording) require_not_traced(tensor);
    const View view = view_or_copy(tensor.view, change);
    return {tensor.session, view, nullptr, {}, recording->view(tensor, change, view)};
  }
  const std::optional<View> view = change_view(tensor.view, change);
  if (!view) return changed(compute({Op::copy, {tensor}, {}}), change);
  return {tensor.session, *view, tensor.buffer, {}, {}};
}

Tensor as_strided(const Tensor& tensor, const View& view) {
  require_not_scalar(tensor);
  require_not_traced(tensor);
  check_view(view, tensor.buffer->size);
  return {tensor.session, view, tensor.buffer, {}, {}};
}

}  // namespace gpud::core::client
