#pragma once

// Between the reference's arrays and a session's tensors. It is all inline, since the daemon links
// the reference without libgpud.

#include "reference/table.hpp"

namespace gpud::reference {

/// A scalar stays one.
inline Tensor tensor_of(const Session& session, const Array& array) {
  if (!array.is_scalar) {
    const std::vector<char> bytes = encode(array);
    return session.upload(array.dtype, array.shape, bytes.data(), bytes.size());
  }
  if (array.dtype == DType::boolean) return session.scalar(array.values[0] != 0);
  if (array.dtype == DType::i64) return session.scalar(static_cast<int64_t>(array.values[0]));
  return session.scalar(array.values[0]);
}

inline Array download(const Tensor& tensor) {
  std::vector<char> bytes(tensor.count() * size_of(tensor.dtype()));
  tensor.read(bytes.data(), bytes.size());
  return decode(tensor.dtype(), tensor.shape(), bytes);
}

/// Runs a call, and gives its first difference from the reference, or "none".
inline std::string difference_on(const Session& session, const Call& call) {
  std::vector<Tensor> inputs;
  inputs.reserve(call.inputs.size());
  for (const Array& input : call.inputs) inputs.push_back(tensor_of(session, input));
  Array actual = download(gpud::apply(call.op, inputs, call.attributes));
  const Expected expected = result_of(call);
  // A device without i64 gives counts and positions as i32.
  if (actual.dtype == DType::i32 && expected.array.dtype == DType::i64 &&
      !session.device().supports(DType::i64)) {
    actual.dtype = DType::i64;
  }
  return difference(actual, expected);
}

}  // namespace gpud::reference
