#include "client/library/session/tensor.hpp"

namespace gpud::core::client {

void require_session(const Tensor& tensor, const Session& session) {
  if (tensor.session.get() != &session) {
    fail(ErrorKind::invalid, "the tensors belong to different sessions");
  }
}

void require_not_scalar(const Tensor& tensor) {
  if (tensor.scalar) {
    fail(ErrorKind::invalid,
         "a scalar can only be an op's input or a program's argument; 'full' makes a tensor of it");
  }
}

void require_not_traced(const Tensor& tensor) {
  if (tensor.trace) {
    fail(ErrorKind::invalid, "the tensor was made by a recording, and has no memory of its own");
  }
}

Tensor allocate(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape) {
  const uint64_t size = byte_count(dtype, shape);
  require_storage(session->device(), dtype);
  return {session, contiguous_view(dtype, shape), std::make_shared<Buffer>(session, size),
          std::nullopt, std::nullopt};
}

Tensor scalar(const std::shared_ptr<Session>& session, const Number& number) {
  return {session, TensorRef::of(number).view, nullptr, number, {}};
}

}  // namespace gpud::core::client
