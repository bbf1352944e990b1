#pragma once

// What can be done with tensors. Each is checked with the daemon's own rules, then becomes commands
// or, during a recording, statements.

#include "client/library/session/tensor.hpp"
#include "protocol/inference/op_rules.hpp"

namespace gpud::core::client {

struct Call {
  Op op;
  std::vector<Tensor> inputs;
  Attributes attributes;
};

/// These name the op in their errors.
Signature signature_of(const Call& call);
Tensor compute(const Call& call);
void compute_into(const Call& call, const Tensor& output);

/// Throws unless `size` bytes can be written to the tensor, or read from it, now.
void require_transfer(const Tensor& tensor, size_t size);

Tensor zeros(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape);
Tensor upload(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape,
              ConstBytes bytes, DType send_as);
void write(const Tensor& tensor, ConstBytes bytes, DType send_as);
void write_compressed(const Tensor& tensor, ConstBytes bytes);
Ticket begin_read(const Tensor& tensor, MutableBytes bytes);

void convert(DType from_dtype, const std::byte* from, DType to_dtype, std::byte* to, size_t count);

/// A reshape copies if no view has the shape.
Tensor changed(const Tensor& tensor, const ViewChange& change);
Tensor as_strided(const Tensor& tensor, const View& view);

}  // namespace gpud::core::client
